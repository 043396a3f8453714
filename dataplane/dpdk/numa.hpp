// Advice on keeping a NIC, its packets and the core that polls it on one NUMA node, from what sysfs says of the host.
// A negative node is one that the host does not tell.
#pragma once

#include <filesystem>
#include <string>

namespace sherd {

/// The command that reserves `bytes` more in hugepages on the node.
std::string hugepage_command(size_t bytes, int numa_node, const std::filesystem::path& sysfs);

/// Empty unless `core` is known to lie outside the node of the device called `name`.
std::string distant_core_warning(const std::string& name, int numa_node, unsigned core,
                                 const std::filesystem::path& sysfs);

}  // namespace sherd
