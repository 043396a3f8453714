// DPDK's process-wide environment. It starts once, prints nothing, leaves no files, and takes over none of our threads.
#pragma once

#include <string>

#include "link/port_settings.hpp"

namespace sherd::eal {

/// The first port's settings decide whether there are hugepages and a PCI bus. Without hugepages the heap cannot grow,
/// and has `pool_bytes` to spare. Call it outside any NamespaceVisit, since DPDK starts a thread that lasts.
/// Throws Error.
void start(const PortSettings& settings, size_t pool_bytes = 0);

/// Whether starting with these settings would use hugepages: pci unless eal_arguments has --no-huge, and vdev if it
/// has --in-memory.
bool needs_hugepages(const PortSettings& settings);

/// The calling thread's lcore. A thread gets one when it first asks, and gives it back when it ends.
unsigned current_lcore();

/// A name that no other DPDK object in this process has.
std::string unique_name(std::string_view prefix);

/// What DPDK has complained of since the last call, as a clause for the end of an Error. May be empty.
std::string complaints();

}  // namespace sherd::eal
