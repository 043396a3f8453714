// Another process with a DPDK port, which sends every datagram on to a fixed address. It ends by kill -9.
#pragma once

#include <sys/types.h>

#include "link/port_settings.hpp"

namespace sherd::testing {

class EchoProcess {
 public:
  /// Returns once the port is open.
  EchoProcess(const PortSettings& settings, const Address& reply_to);
  EchoProcess(const EchoProcess&) = delete;
  EchoProcess& operator=(const EchoProcess&) = delete;
  ~EchoProcess();

 private:
  pid_t child_ = 0;
};

}  // namespace sherd::testing
