#include "dataplane/dpdk/pci_checks.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <vector>

#include "base/error.hpp"

namespace sherd {
namespace {

namespace fs = std::filesystem;

/// DPDK works through the last three, which therefore need no rebinding.
constexpr std::array<std::string_view, 6> usable_drivers{"vfio-pci",  "uio_pci_generic", "igb_uio",
                                                         "mlx4_core", "mlx5_core",       "mana"};
/// Those that VFIO tolerates on the other devices of a group.
constexpr std::array<std::string_view, 4> harmless_drivers{"", "vfio-pci", "pci-stub", "pcieport"};

/// Empty if it has none.
std::string driver_of(const fs::path& device) {
  std::error_code ignored;
  return fs::read_symlink(device / "driver", ignored).filename();
}

}  // namespace

std::string pci_address(const std::string& device) {
  constexpr std::string_view shape = "xxxx:xx:xx.x";
  std::string address = device.substr(0, device.find(','));
  if (std::ranges::count(address, ':') == 1) address.insert(0, "0000:");
  for (char& letter : address) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const auto fits = [](char letter, char wanted) {
    return wanted == 'x' ? std::isxdigit(static_cast<unsigned char>(letter)) != 0 : letter == wanted;
  };
  if (!std::ranges::equal(address, shape, fits)) {
    throw Error("\"{}\" is not a PCI address; write one such as 0000:3b:00.0, as `lspci -D` does", device);
  }
  return address;
}

std::string pci_device_arguments(const std::string& device) {
  return pci_address(device) + device.substr(std::min(device.find(','), device.size()));
}

void require_pci_binding(const std::string& address, const fs::path& sysfs) {
  const fs::path device = sysfs / "bus/pci/devices" / address;
  std::error_code ignored;
  if (!fs::exists(device, ignored)) throw Error("there is no PCI device {}; `lspci -D` lists them", address);
  const std::string driver = driver_of(device);
  if (std::ranges::count(usable_drivers, driver) == 0) {
    throw Error(
        "PCI device {0} is bound to {1}; `modprobe vfio-pci && dpdk-devbind.py --bind=vfio-pci {0}` gives it to DPDK "
        "and takes it from the kernel, so make sure that the host is not reached through it",
        address, driver.empty() ? "no driver" : driver);
  }
}

void require_network_device(const std::string& address, const fs::path& sysfs) {
  std::string device_class;
  std::ifstream(sysfs / "bus/pci/devices" / address / "class") >> device_class;
  if (!device_class.empty() && !device_class.starts_with("0x02")) {
    throw Error("PCI device {} is not a network device; `dpdk-devbind.py --status-dev net` lists those", address);
  }
}

void require_vfio_group(const std::string& address, const fs::path& sysfs, const fs::path& dev) {
  const fs::path device = sysfs / "bus/pci/devices" / address;
  if (driver_of(device) != "vfio-pci") return;
  std::error_code ignored;
  const std::string group = fs::read_symlink(device / "iommu_group", ignored).filename();
  if (group.empty()) {
    throw Error("PCI device {} has no IOMMU group; turn the IOMMU on in the firmware, and boot with intel_iommu=on",
                address);
  }
  for (const fs::directory_entry& member : fs::directory_iterator(device / "iommu_group/devices", ignored)) {
    const std::string driver = driver_of(member.path());
    if (std::ranges::count(harmless_drivers, driver) == 0) {
      throw Error(
          "PCI device {0} shares IOMMU group {1} with {2}, which is bound to {3}; move the NIC to another slot, or if "
          "the host can do without {2}, run `dpdk-devbind.py --bind=vfio-pci {2}`",
          address, group, member.path().filename().native(), driver);
    }
  }
  const fs::path unprotected = dev / "vfio" / ("noiommu-" + group);
  const fs::path file = fs::exists(unprotected, ignored) ? unprotected : dev / "vfio" / group;
  if (access(file.c_str(), R_OK | W_OK) != 0) {
    const int code = errno;
    throw Error("cannot open {} for PCI device {}: {}; {}", file.native(), address, describe_errno(code),
                code == ENOENT ? "in a container, pass /dev/vfio in" : "give it to the node's user with `chown`");
  }
}

void require_idle_interfaces(const std::string& address, const fs::path& sysfs,
                             const std::set<std::string>& addressed) {
  std::error_code ignored;
  std::vector<fs::path> interfaces(fs::directory_iterator(sysfs / "bus/pci/devices" / address / "net", ignored), {});
  while (!interfaces.empty()) {
    const fs::path interface = fs::canonical(interfaces.back(), ignored);
    interfaces.pop_back();
    if (addressed.contains(interface.filename())) {
      throw Error(
          "DPDK would take all the traffic of PCI device {0}, and the host has an address on it, on {1}; use another "
          "NIC or the af_xdp driver, or if the host is not reached there, run `ip address flush dev {1}`",
          address, interface.filename().native());
    }
    // Bonds, bridges and VLANs.
    for (const fs::directory_entry& entry : fs::directory_iterator(interface, ignored)) {
      if (entry.path().filename().native().starts_with("upper_")) interfaces.push_back(entry.path());
    }
  }
}

void require_hugepages(const fs::path& sysfs, const std::string& address) {
  std::error_code ignored;
  int node = -1;
  if (!address.empty()) std::ifstream(sysfs / "bus/pci/devices" / address / "numa_node") >> node;
  const fs::path near = sysfs / fmt::format("devices/system/node/node{}/hugepages", node);
  const bool local = fs::exists(near, ignored);
  for (const fs::directory_entry& size :
       fs::directory_iterator(local ? near : sysfs / "kernel/mm/hugepages", ignored)) {
    size_t free_pages = 0;
    std::ifstream(size.path() / "free_hugepages") >> free_pages;
    if (free_pages != 0) return;
  }
  if (local) {
    throw Error("PCI device {} needs hugepages on NUMA node {} and none are free; reserve some with `echo 256 > {}`",
                address, node, (near / "hugepages-2048kB/nr_hugepages").native());
  }
  throw Error("this port needs hugepages and none are free; reserve some with `sysctl vm.nr_hugepages=256`");
}

}  // namespace sherd
