#include "base/error.hpp"
#include "dataplane/dpdk/dpdk_port.hpp"

namespace sherd {

std::unique_ptr<DatagramPort> open_dpdk_port(const PortSettings&, size_t, EventLoop&) {
  throw Error("this build has no DPDK; set driver = \"udp\" under [data], or rebuild with -Ddpdk=enabled");
}

}  // namespace sherd
