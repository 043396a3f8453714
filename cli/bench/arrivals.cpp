#include "cli/bench/arrivals.hpp"

#include <cmath>
#include <random>

#include "base/assert.hpp"

namespace sherd::cli::bench {

Arrivals::Arrivals(double per_second, Duration climb, uint64_t seed)
    : per_second_(per_second), climb_seconds_(std::chrono::duration<double>(climb).count()), dice_(seed) {
  SHERD_ASSERT(per_second > 0);
  advance();
}

void Arrivals::advance() {
  position_ -= std::log(dice_.fraction());
  // The inverse of expected_by().
  const double at_full_rate = position_ / per_second_;
  const double seconds = at_full_rate < climb_seconds_ / 2 ? std::sqrt(2 * climb_seconds_ * at_full_rate)
                                                           : at_full_rate + climb_seconds_ / 2;
  next_ = std::max(next_, Duration(static_cast<int64_t>(seconds * 1e9)));
}

uint64_t Arrivals::skip_to(Duration time) {
  if (next_ >= time) return 0;
  const double between = expected_by(time) - position_;
  const uint64_t others = between > 0 ? std::poisson_distribution<uint64_t>(between)(dice_) : 0;
  // The process has no memory, so it may start afresh anywhere.
  position_ = expected_by(time);
  next_ = time;
  advance();
  return 1 + others;
}

double Arrivals::expected_by(Duration time) const {
  const double seconds = std::chrono::duration<double>(time).count();
  return per_second_ *
         (seconds < climb_seconds_ ? seconds * seconds / (2 * climb_seconds_) : seconds - climb_seconds_ / 2);
}

}  // namespace sherd::cli::bench
