// Whether this build, this kernel and this process can run an af_xdp port. It links without DPDK.
// Each check throws an Error that names what is missing.
#pragma once

#include <string>

namespace sherd {

/// The build's features, the process's capabilities, and the kernel's AF_XDP sockets. Changes nothing.
void require_af_xdp();

/// Also binds a socket to `interface` and attaches the XDP program, then undoes both. For a spare interface only.
void try_af_xdp(const std::string& interface);

}  // namespace sherd
