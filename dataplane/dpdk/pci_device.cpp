// Finds a NIC by its PCI address.
#include <rte_dev.h>

#include <optional>

#include "base/error.hpp"
#include "dataplane/dpdk/eal.hpp"
#include "dataplane/dpdk/nic_device.hpp"
#include "dataplane/dpdk/pci_checks.hpp"
#include "link/udp/network_namespace.hpp"

namespace sherd {
namespace {

std::optional<uint16_t> find_port(const std::string& address) {
  for (uint16_t id = rte_eth_find_next(0); id < RTE_MAX_ETHPORTS; id = rte_eth_find_next(id + 1)) {
    rte_eth_dev_info info{};
    if (rte_eth_dev_info_get(id, &info) == 0 && rte_dev_name(info.device) == address) return id;
  }
  return std::nullopt;
}

uint16_t probe(const std::string& device) {
  const std::string address = pci_address(device);
  // DPDK probed the first PCI port's device as it started.
  if (!find_port(address)) rte_dev_probe(device.c_str());
  if (const auto id = find_port(address)) return *id;
  throw Error(
      "DPDK cannot drive PCI device {}; check that its librte-net driver is installed, that the IOMMU is on, and that "
      "no other process holds it{}",
      address, eal::complaints());
}

}  // namespace

std::unique_ptr<Device> open_pci_device(const PortSettings& settings, size_t count) {
  const std::string address = pci_address(settings.device);
  require_pci_binding(address, "/sys");
  require_network_device(address, "/sys");
  require_vfio_group(address, "/sys", "/dev");
  if (eal::needs_hugepages(settings)) require_hugepages("/sys");
  eal::start(settings, nic_pool_bytes({}, settings, count));

  const NamespaceVisit visit(settings.network_namespace);
  FoundNic nic(std::make_unique<Ethdev>(probe(settings.device), fmt::format("PCI device {}", address)));
  return open_nic_device(std::move(nic), settings, count);
}

}  // namespace sherd
