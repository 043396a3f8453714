// What the kernel says of an Ethernet interface in the calling thread's network namespace.
#pragma once

#include <string>

#include "dataplane/dpdk/frame.hpp"

namespace sherd {

struct NetworkInterface {
  std::string name;
  int index = 0;
  std::string driver;
  MacAddress mac{};
  size_t mtu = 0;
  size_t receive_queues = 1;
  /// The first so many receive queues also transmit, and DPDK's af_xdp driver binds only those.
  size_t combined_queues = 1;

  /// Throws Error unless there is such an interface, and it is Ethernet, and up.
  static NetworkInterface find(const std::string& name);
};

}  // namespace sherd
