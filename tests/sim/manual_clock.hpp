// A clock that moves only when told to.
#pragma once

#include "base/clock.hpp"

namespace sherd::sim {

class ManualClock final : public Clock {
 public:
  Instant now() const override { return now_; }
  void advance_to(Instant instant) { now_ = instant; }

 private:
  Instant now_{1h};
};

}  // namespace sherd::sim
