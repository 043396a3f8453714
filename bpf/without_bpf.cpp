#include "base/error.hpp"
#include "bpf/filtered_port.hpp"

namespace sherd {

std::unique_ptr<DatagramPort> open_filtered_udp_port(const PortSettings&, size_t, EventLoop&) {
  throw Error("this build has no XDP filter; rebuild with -Dbpf=enabled, or set data.filter = false");
}

}  // namespace sherd
