// A host's interfaces and PCI devices, read from its facts, and what the host would lose with each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/address.hpp"
#include "cli/doctor/facts.hpp"

namespace sherd::cli::doctor {

struct Interface {
  std::string name;
  std::string driver;
  /// The PCI address, if it is such a device's.
  std::string bus;
  size_t mtu = 0;
  bool up = false;
  bool carrier = false;
  bool ethernet = false;
  bool loopback = false;
  bool lro = false;
  std::optional<uint64_t> megabits;
  size_t combined_queues = 1;
  size_t receive_queues = 1;
  /// "zero-copy", "native", "generic" or "unknown".
  std::string xdp;
  std::optional<uint64_t> xdp_program;
  std::vector<std::string> addresses;
  /// The bonds, bridges and VLANs on top of it.
  std::vector<std::string> under;
  bool default_route = false;
  std::vector<std::string> ssh_clients;
};

class Network {
 public:
  /// `prefix` is as given to survey_network(). `control` has the node's control addresses, if there is a node.
  Network(const Facts& facts, const std::string& prefix, std::vector<Address> control = {});

  const std::vector<Interface>& interfaces() const { return interfaces_; }
  const Interface* find(std::string_view name) const;
  const Interface* holding(const Address& address) const;
  std::vector<const Interface*> on_device(const std::string& pci_address) const;

  /// What the host does through it or through what is on top of it, such as "the default route".
  std::vector<std::string> duties(const Interface& interface) const;
  std::vector<std::string> duties_of_device(const std::string& pci_address) const;

 private:
  std::vector<Interface> interfaces_;
  std::vector<Address> control_;
};

struct PciDevice {
  std::string address;
  /// Where its facts are.
  std::string folder;
  /// Empty if it has none.
  std::string driver;
  std::string iommu_group;
  std::optional<uint64_t> numa_node;
  bool is_nic = false;

  bool on_vfio() const { return driver == "vfio-pci"; }
  bool on_uio() const { return driver == "uio_pci_generic" || driver == "igb_uio"; }
  /// These drivers share their device with DPDK, which then needs no rebinding.
  bool shared() const { return driver == "mlx4_core" || driver == "mlx5_core" || driver == "mana"; }
};

std::vector<PciDevice> pci_devices(const Facts& facts);

/// An address without a port.
std::optional<Address> parse_host(const std::string& text);

}  // namespace sherd::cli::doctor
