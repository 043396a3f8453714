#include "base/error.hpp"
#include "dataplane/dpdk/af_xdp_port.hpp"

namespace sherd {

std::unique_ptr<DatagramPort> open_af_xdp_port(const PortSettings&, size_t, EventLoop&) {
  throw Error("this build has no af_xdp; choose another driver under [data], or rebuild with -Dbpf=enabled");
}

}  // namespace sherd
