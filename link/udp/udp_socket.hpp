// Binds the kernel's UDP socket for a port's address, in the calling thread's network namespace.
#pragma once

#include "base/address.hpp"
#include "base/descriptor.hpp"
#include "link/port_settings.hpp"

namespace sherd {

/// The socket never blocks. Throws an Error that names a busy port, or an address that is not this host's.
Descriptor bind_udp_socket(const Address& address);

/// Differs from what was asked for only if that had port 0.
Address bound_address(const Descriptor& socket);

/// The UDP payload that fits the settings' MTU. Throws Error if the MTU is out of bounds.
size_t largest_udp_payload(const PortSettings& settings);

}  // namespace sherd
