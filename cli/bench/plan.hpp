// What to measure: the flags as given, and the plan that they make once defaults are filled in and limits checked.
#pragma once

#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "base/limits.hpp"

namespace sherd::cli::bench {

inline constexpr unsigned most_connections = 1000;
inline constexpr unsigned most_threads = 64;
inline constexpr unsigned most_outstanding = 4'000'000;
inline constexpr size_t most_sizes = 16;
inline constexpr size_t most_rates = 32;
/// In the timelines of all runs and threads together.
inline constexpr size_t most_intervals = 1'000'000;

struct PlanFlags {
  std::vector<size_t> sizes{50};
  std::vector<uint32_t> rates;
  bool capacity = false;
  bool fill = false;
  std::optional<unsigned> connections;
  std::optional<unsigned> pipeline;
  std::optional<unsigned> threads;
  std::optional<unsigned> read_percent;
  std::optional<uint32_t> keys;
  std::optional<uint32_t> seed;
  Duration ramp = 1s;
  Duration duration = 5s;
  Duration timeout = 10s;
  Duration interval = 100ms;
};

enum class Mode : uint8_t { closed, open, capacity };

struct Plan {
  Mode mode = Mode::closed;
  std::vector<size_t> sizes;
  /// In requests a second. A capacity search has at most one, and starts from it.
  std::vector<uint32_t> rates;
  unsigned connections = 0;
  /// The most requests that one connection has outstanding.
  unsigned pipeline = 0;
  unsigned threads = 0;
  unsigned read_percent = 0;
  /// Whether every key is written before the runs.
  bool fill = false;
  uint32_t keys = 0;
  uint32_t seed = 0;
  Duration ramp{};
  Duration duration{};
  Duration timeout{};
  Duration interval{};

  /// About what the keys take up in a server's memory, at the largest size.
  size_t footprint_bytes() const;
};

/// What differs between a plan's runs.
struct Load {
  size_t value_bytes = 0;
  /// Nothing for a closed loop.
  std::optional<uint32_t> rate;
  unsigned pipeline = 0;
};

/// Throws an Error that names the flag to change.
Plan plan_from(const PlanFlags& flags);

}  // namespace sherd::cli::bench
