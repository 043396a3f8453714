// Divides one thread's cycles among the steps of its turns. Each lap gives a step all the cycles since the lap before,
// so nothing is counted twice or missed. A turn that found nothing to do is thrown away whole.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/clock.hpp"

namespace sherd::line_rate {

enum class Step : uint8_t { deal, random, buffers, seal, transmit, receive, open, link, protocol, harness };

/// In the order of Step. All but the last are the product's.
inline constexpr auto step_names = std::to_array<std::string_view>(
    {"deal", "random", "buffers", "seal", "transmit", "receive", "open", "link", "protocol", "harness"});
inline constexpr size_t step_count = step_names.size();

/// The time-stamp counter, which ticks at one rate whatever the core's clock does. Elsewhere, nanoseconds.
inline uint64_t read_cycles() {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();
#else
  return static_cast<uint64_t>(SystemClock().now().time_since_epoch().count());
#endif
}

class Stopwatch {
 public:
  struct Totals {
    std::array<uint64_t, step_count> cycles{};
    std::array<uint64_t, step_count> laps{};
  };

  /// What one lap adds to the step that it ends, measured now.
  static uint64_t cycles_per_lap();

  void start(uint64_t at = read_cycles()) {
    mark_ = at;
    last_ = Step::protocol;
  }
  void lap(Step step, uint64_t at = read_cycles()) {
    // A thread that is moved to another core may find its counter a little behind.
    turn_.cycles[static_cast<size_t>(step)] += at > mark_ ? at - mark_ : 0;
    ++turn_.laps[static_cast<size_t>(step)];
    mark_ = at;
    last_ = step;
  }
  /// Ends the turn with a last lap.
  void finish(Step step, bool worked, uint64_t at = read_cycles());

  Step last() const { return last_; }
  const Totals& totals() const { return totals_; }

 private:
  uint64_t mark_ = 0;
  Step last_ = Step::protocol;
  Totals turn_;
  Totals totals_;
};

}  // namespace sherd::line_rate
