// When an open loop's requests are due: a Poisson process whose rate climbs evenly from zero, and then holds. It
// depends on nothing that the server does. Only the next arrival exists, so a backlog of any length costs no memory.
#pragma once

#include "base/clock.hpp"
#include "cli/bench/dice.hpp"

namespace sherd::cli::bench {

class Arrivals {
 public:
  Arrivals(double per_second, Duration climb, uint64_t seed);

  /// Since the start.
  Duration next() const { return next_; }
  void advance();
  /// Passes over the arrivals before `time`, in one step however many they are, and returns their number.
  uint64_t skip_to(Duration time);

 private:
  double expected_by(Duration time) const;

  double per_second_;
  double climb_seconds_;
  Dice dice_;
  /// The next arrival on a scale on which one is expected per unit.
  double position_ = 0;
  Duration next_{};
};

}  // namespace sherd::cli::bench
