// The [data] table of a node's configuration: which datagram port to open, and how.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/address.hpp"

namespace sherd {

enum class PortDriver { udp, af_xdp, memif, ring, pci, vdev };

/// The XDP program's checks, for af_xdp and udp.
struct FilterSettings {
  bool enabled = false;
  bool prune_votes = false;
  /// New datagrams a second from each peer; zero is no limit.
  uint32_t flood_limit = 1'000'000;
};

struct PortSettings {
  PortDriver driver = PortDriver::udp;
  Address address;
  size_t mtu = 1500;
  /// af_xdp: the interface. memif: the socket's path. ring: a name that the ports of one process meet under.
  /// pci: the device's address, with any device arguments after a comma. vdev: a DPDK virtual device, likewise.
  /// udp: the interface for the filter.
  std::string device;
  /// memif: whether this end creates the socket.
  bool memif_server = false;
  /// A network namespace's file. The port is opened inside it; the rest of the node stays outside.
  std::string network_namespace;
  /// DPDK drivers: peers outside the subnet are reached through the gateway.
  unsigned prefix_length = 24;
  std::optional<Address> gateway;
  /// pci, vdev, memif and ring: the 802.1Q tag; zero is none.
  uint16_t vlan = 0;
  /// pci and vdev: how many queues to ask for, and whether to use the offloads that the device has.
  uint16_t queues = 1;
  bool offloads = true;
  FilterSettings filter;
  /// Added to DPDK's start-up arguments.
  std::vector<std::string> eal_arguments;
};

}  // namespace sherd
