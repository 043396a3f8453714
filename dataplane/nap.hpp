// A port that cannot wake the loop is polled often after traffic, and ever less often while there is none.
#pragma once

#include <algorithm>

#include "base/clock.hpp"
#include "link/datagram_port.hpp"

namespace sherd {

struct Nap {
  static constexpr Duration shortest = 20us;
  static constexpr Duration longest = 4ms;

  Instant polled_at;
  Instant traffic_at;

  Instant end(const DatagramPort& port) const {
    return port.wakes_loop() ? never : polled_at + std::clamp(polled_at - traffic_at, shortest, longest);
  }
};

}  // namespace sherd
