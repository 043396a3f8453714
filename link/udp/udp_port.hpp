// The datagram port on a kernel UDP socket, IPv4 or IPv6. It needs no privileges.
// Runs of equal-sized datagrams cross the kernel as one buffer each way (GSO and GRO) where the kernel allows.
#pragma once

#include <memory>

#include "base/event_loop.hpp"
#include "link/datagram_port.hpp"
#include "link/port_settings.hpp"

namespace sherd {

/// `packets` is how many the caller may hold at once; memory is touched only as they are first used.
/// Arrivals become visible to receive() when `loop`, which must outlive the port, next turns. Throws Error.
std::unique_ptr<DatagramPort> open_udp_port(const PortSettings& settings, size_t packets, EventLoop& loop);

}  // namespace sherd
