// The af_xdp port. It shares its interface and address with the kernel, which keeps ARP and routing.
//
// A kernel UDP socket on the same address reserves the port and carries the exceptions: datagrams to a neighbour that
// is still being resolved or lies beyond another interface, and arrivals that steering passed on, such as fragments.
// So whatever kernel UDP would deliver is delivered, and the first datagram to a peer waits for one ARP exchange.
#pragma once

#include <memory>

#include "base/event_loop.hpp"
#include "link/datagram_port.hpp"
#include "link/port_settings.hpp"

namespace sherd {

/// Starts DPDK once the settings have passed its checks. Throws Error.
std::unique_ptr<DatagramPort> open_af_xdp_port(const PortSettings& settings, size_t packets, EventLoop& loop);

}  // namespace sherd
