// A kernel UDP port with the XDP filter on its interface.
#pragma once

#include "link/udp/udp_port.hpp"

namespace sherd {

/// As open_udp_port(); `settings.device` is the interface. Throws Error, also in a build without BPF.
std::unique_ptr<DatagramPort> open_filtered_udp_port(const PortSettings& settings, size_t packets, EventLoop& loop);

}  // namespace sherd
