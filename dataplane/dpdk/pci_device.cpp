// Finds a NIC by its PCI address.
#include <ifaddrs.h>
#include <netinet/in.h>
#include <rte_dev.h>

#include <optional>

#include "base/error.hpp"
#include "dataplane/dpdk/eal.hpp"
#include "dataplane/dpdk/nic_device.hpp"
#include "dataplane/dpdk/pci_checks.hpp"
#include "link/udp/network_namespace.hpp"

namespace sherd {
namespace {

/// Any interface that is up has a link-local IPv6 address, so those do not count.
std::set<std::string> addressed_interfaces() {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) throw Error("cannot list this host's addresses: {}", describe_errno(errno));
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(list, freeifaddrs);
  std::set<std::string> names;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr == nullptr ? AF_UNSPEC : entry->ifa_addr->sa_family;
    const auto* ipv6 = reinterpret_cast<const sockaddr_in6*>(entry->ifa_addr);
    if (family != AF_INET && (family != AF_INET6 || IN6_IS_ADDR_LINKLOCAL(&ipv6->sin6_addr))) continue;
    const std::string_view label = entry->ifa_name;
    names.emplace(label.substr(0, label.find(':')));
  }
  return names;
}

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
  if (!find_port(address)) rte_dev_probe(pci_device_arguments(device).c_str());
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
  require_idle_interfaces(address, "/sys", addressed_interfaces());
  require_vfio_group(address, "/sys", "/dev");
  if (eal::needs_hugepages(settings)) require_hugepages("/sys", address);
  eal::start(settings, nic_pool_bytes({}, settings, count));

  const NamespaceVisit visit(settings.network_namespace);
  FoundNic nic(std::make_unique<Ethdev>(probe(settings.device), fmt::format("PCI device {}", address)));
  return open_nic_device(std::move(nic), settings, count);
}

}  // namespace sherd
