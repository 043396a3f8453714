#include "dataplane/dpdk/pci_checks.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>

#include "base/error.hpp"

namespace sherd {
namespace {

namespace fs = std::filesystem;

/// The last three share their device with DPDK, which then needs no rebinding.
constexpr std::array<std::string_view, 6> usable_drivers{"vfio-pci",  "uio_pci_generic", "igb_uio",
                                                         "mlx4_core", "mlx5_core",       "mana"};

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

void require_pci_binding(const std::string& address, const fs::path& sysfs) {
  const fs::path device = sysfs / "bus/pci/devices" / address;
  std::error_code ignored;
  if (!fs::exists(device, ignored)) throw Error("there is no PCI device {}; `lspci -D` lists them", address);
  const std::string driver = fs::read_symlink(device / "driver", ignored).filename();
  if (std::ranges::count(usable_drivers, driver) == 0) {
    throw Error(
        "PCI device {0} is bound to {1}; `modprobe vfio-pci && dpdk-devbind.py --bind=vfio-pci {0}` gives it to DPDK "
        "and takes it from the kernel, so make sure that the host is not reached through it",
        address, driver.empty() ? "no driver" : driver);
  }
}

void require_hugepages(const fs::path& sysfs) {
  std::error_code ignored;
  for (const fs::directory_entry& size : fs::directory_iterator(sysfs / "kernel/mm/hugepages", ignored)) {
    size_t free_pages = 0;
    std::ifstream(size.path() / "free_hugepages") >> free_pages;
    if (free_pages != 0) return;
  }
  throw Error("a PCI port needs hugepages and none are free; reserve some with `sysctl vm.nr_hugepages=256`");
}

}  // namespace sherd
