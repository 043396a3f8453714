// The clock interface. Only an event loop reads it, once a turn; everything else is told the time.
#pragma once

#include <chrono>

namespace sherd {

using namespace std::chrono_literals;
using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

inline constexpr Instant never = Instant::max();

class Clock {
 public:
  virtual ~Clock() = default;
  virtual Instant now() const = 0;
};

class SystemClock final : public Clock {
 public:
  Instant now() const override { return std::chrono::steady_clock::now(); }
};

}  // namespace sherd
