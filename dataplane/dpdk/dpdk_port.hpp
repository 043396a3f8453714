// The datagram port on a DPDK device: af_xdp, memif, ring, a PCI NIC or a virtual one. IPv4 only, and the same on the
// wire as kernel UDP. A Packet is an mbuf, so what is written into one is never copied by the port.
#pragma once

#include <memory>

#include "base/event_loop.hpp"
#include "link/datagram_port.hpp"
#include "link/port_settings.hpp"

namespace sherd {

/// `packets` is how many the caller may hold at once; buffers for receiving and for transmits in flight come on top.
/// The first call starts DPDK for the whole process. Open and destroy ports on one thread at a time; in between, any
/// one thread may use a port. `loop` must outlive it. Throws Error, also in a build without the driver.
std::unique_ptr<DatagramPort> open_dpdk_port(const PortSettings& settings, size_t packets, EventLoop& loop);

}  // namespace sherd
