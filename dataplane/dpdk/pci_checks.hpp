// What must be true of a host before DPDK can drive a PCI device. DPDK reports every one of these faults as "no
// device", so they are looked for first, in sysfs. Each check throws an Error with the command that fixes it.
#pragma once

#include <filesystem>
#include <string>

namespace sherd {

/// "0000:3b:00.0" from "3B:00.0" or "0000:3b:00.0,key=value".
std::string pci_address(const std::string& device);

void require_pci_binding(const std::string& address, const std::filesystem::path& sysfs);
void require_network_device(const std::string& address, const std::filesystem::path& sysfs);
/// For a device that is bound to vfio-pci: its IOMMU group is free of kernel drivers, and this user may open it.
void require_vfio_group(const std::string& address, const std::filesystem::path& sysfs,
                        const std::filesystem::path& dev);
void require_hugepages(const std::filesystem::path& sysfs);

}  // namespace sherd
