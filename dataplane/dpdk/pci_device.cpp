// A NIC that DPDK drives directly, on one queue each way.
#include <rte_dev.h>

#include <optional>

#include "base/error.hpp"
#include "dataplane/dpdk/device.hpp"
#include "dataplane/dpdk/eal.hpp"
#include "dataplane/dpdk/ethdev.hpp"
#include "dataplane/dpdk/pci_checks.hpp"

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

/// Drivers round a buffer's size down to whole KiB, and some take no less than two.
size_t buffer_bytes(const PortSettings& settings) { return RTE_ALIGN_CEIL(frame_room(settings), size_t{1024}); }

class PciDevice final : public Device {
 public:
  PciDevice(const PortSettings& settings, size_t count)
      : ethdev_(probe(settings.device), fmt::format("PCI device {}", settings.device)) {
    // Each ring may be full, and drivers stage some more beside them.
    pool_ = MbufPool::in_device_memory(count + size_t{3} * Ethdev::ring_size, buffer_bytes(settings),
                                       rte_eth_dev_socket_id(ethdev_.id()));
    ethdev_.bring_up(*pool_, settings.mtu);
  }

  MbufPool& pool() override { return *pool_; }
  MacAddress mac() const override { return ethdev_.mac(); }
  size_t receive(std::span<rte_mbuf*> out) override { return ethdev_.receive(0, out); }
  void transmit(std::span<rte_mbuf*> frames) override { ethdev_.transmit(frames); }

 private:
  /// Made after the device, which tells the NUMA node, and destroyed after it too.
  std::optional<MbufPool> pool_;
  Ethdev ethdev_;
};

}  // namespace

std::unique_ptr<Device> open_pci_device(const PortSettings& settings, size_t count) {
  return std::make_unique<PciDevice>(settings, count);
}

}  // namespace sherd
