// The settings that change how fast a node reacts. Safety depends on none of them.
#pragma once

#include "base/clock.hpp"
#include "sharing/scheme.hpp"

namespace sherd {

struct Tuning {
  Duration heartbeat = 50ms;
  /// How long a silent leader is waited for. One whose control connection closes is not waited for at all.
  Duration election_timeout = 1s;
  CoefficientSource coefficients = CoefficientSource::aes_ctr;
};

}  // namespace sherd
