#include "cli/doctor/network.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/doctor/interface_stack.hpp"

namespace sherd::cli::doctor {
namespace {

/// For kernels before 6.3, which cannot be asked.
std::string xdp_by_driver(const std::string& driver) {
  const auto among = [&](std::string_view names) { return std::ranges::count(split(names), driver) != 0; };
  if (among("i40e ice igc ixgbe mlx5_core")) return "zero-copy";
  if (among("bnxt_en ena hv_netvsc igb mlx4_en qede sfc tun veth virtio_net")) return "native";
  return "unknown";
}

Interface read_interface(const Facts& facts, const std::string& prefix, const std::string& name) {
  const auto key = [&](std::string_view last) { return fmt::format("{}/{}/{}", prefix, name, last); };
  return {.name = name,
          .driver = facts.text(key("driver")),
          .bus = facts.text(key("bus")),
          .mtu = facts.number(key("mtu")).value_or(0),
          .up = facts.has_word(key("state"), "up"),
          .carrier = facts.has_word(key("state"), "carrier"),
          .ethernet = facts.has_word(key("state"), "ethernet"),
          .loopback = facts.has_word(key("state"), "loopback"),
          .lro = facts.has(key("lro")),
          .megabits = facts.number(key("megabits")),
          .combined_queues = std::max<size_t>(facts.number(key("combined_queues")).value_or(1), 1),
          .receive_queues = std::max<size_t>(facts.number(key("receive_queues")).value_or(1), 1),
          .xdp = facts.has(key("xdp")) ? facts.text(key("xdp")) : xdp_by_driver(facts.text(key("driver"))),
          .xdp_program = facts.number(key("xdp_program")),
          .addresses = facts.all(key("address")),
          .under = facts.all(key("under")),
          .default_route = facts.has(key("default_route")),
          .ssh_clients = facts.all(key("ssh"))};
}

}  // namespace

Network::Network(const Facts& facts, const std::string& prefix, std::vector<Address> control)
    : control_(std::move(control)) {
  for (const std::string& name : facts.children(prefix)) interfaces_.push_back(read_interface(facts, prefix, name));
}

const Interface* Network::find(std::string_view name) const {
  const auto found = std::ranges::find(interfaces_, name, &Interface::name);
  return found == interfaces_.end() ? nullptr : &*found;
}

const Interface* Network::holding(const Address& address) const {
  const auto found = std::ranges::find_if(interfaces_, [&](const Interface& interface) {
    return address.is_loopback() ? interface.loopback
                                 : std::ranges::count(interface.addresses, address.host_text()) != 0;
  });
  return found == interfaces_.end() ? nullptr : &*found;
}

std::vector<const Interface*> Network::on_device(const std::string& pci_address) const {
  std::vector<const Interface*> found;
  for (const Interface& interface : interfaces_) {
    if (interface.bus == pci_address) found.push_back(&interface);
  }
  return found;
}

std::vector<std::string> Network::duties(const Interface& interface) const {
  std::vector<std::string> duties;
  for (const Interface* each : stack_on(*this, interface)) {
    const bool above = each != &interface;
    const std::string place = above ? " on " + each->name : "";
    const size_t before = duties.size();
    if (each->default_route) duties.push_back("the default route" + place);
    if (std::ranges::any_of(control_, [&](const Address& address) { return holding(address) == each; })) {
      duties.push_back("the node's control address" + place);
    }
    if (!each->ssh_clients.empty()) {
      duties.push_back(fmt::format("SSH from {}{}", join(each->ssh_clients, " and "), place));
    }
    // Beside any of those, an address goes without saying.
    if (duties.size() == before && !each->addresses.empty()) {
      duties.push_back(fmt::format("{}{}{}", address_duty, join(each->addresses, " and "), place));
    }
    // A switch serves guests that have no address here, and Open vSwitch keeps even the host's on unrelated ports.
    if (above && (each->driver == "openvswitch" || each->name == "ovs-system")) {
      duties.emplace_back("the traffic of Open vSwitch");
    } else if (above && each->driver == "bridge") {
      duties.push_back("the traffic of bridge " + each->name);
    }
  }
  return duties;
}

std::vector<std::string> Network::duties_of_device(const std::string& pci_address) const {
  std::vector<std::string> all;
  for (const Interface* interface : on_device(pci_address)) {
    for (std::string& duty : duties(*interface)) all.push_back(std::move(duty));
  }
  return all;
}

std::vector<PciDevice> pci_devices(const Facts& facts) {
  std::vector<PciDevice> devices;
  for (const std::string& address : facts.children("/sys/bus/pci/devices")) {
    const std::string folder = "/sys/bus/pci/devices/" + address;
    devices.push_back({.address = address,
                       .folder = folder,
                       .driver = facts.text(folder + "/driver"),
                       .iommu_group = facts.text(folder + "/iommu_group"),
                       .numa_node = facts.number(folder + "/numa_node"),
                       .is_nic = facts.text(folder + "/class").starts_with("0x02")});
  }
  return devices;
}

std::optional<Address> parse_host(const std::string& text) {
  return Address::parse(text.find(':') == std::string::npos ? text + ":0" : "[" + text + "]:0");
}

}  // namespace sherd::cli::doctor
