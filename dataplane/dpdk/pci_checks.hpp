// What must be true of a host before DPDK can drive a PCI device. DPDK reports every one of these faults as "no
// device", so they are looked for first, in sysfs. Each check throws an Error with the command that fixes it.
#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace sherd {

/// "0000:3b:00.0" from "3B:00.0" or "0000:3b:00.0,key=value".
std::string pci_address(const std::string& device);
/// The same with its arguments. DPDK names a device by the text that it is given, so it is only ever given this.
std::string pci_device_arguments(const std::string& device);

void require_pci_binding(const std::string& address, const std::filesystem::path& sysfs);
void require_network_device(const std::string& address, const std::filesystem::path& sysfs);
/// For a device that is bound to vfio-pci: its IOMMU group is free of kernel drivers, and this user may open it.
void require_vfio_group(const std::string& address, const std::filesystem::path& sysfs,
                        const std::filesystem::path& dev);
/// Some NICs stay with their kernel driver, and yet DPDK takes all their traffic. `addressed` are the interfaces that
/// the host has addresses on.
void require_idle_interfaces(const std::string& address, const std::filesystem::path& sysfs,
                             const std::set<std::string>& addressed);
/// On the NUMA node of the device, if one is named and has a node.
void require_hugepages(const std::filesystem::path& sysfs, const std::string& address = "");

}  // namespace sherd
