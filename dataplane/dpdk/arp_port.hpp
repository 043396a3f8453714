// A DPDK port with no kernel behind it (pci, vdev, memif, ring), which therefore does a host's chores itself: it asks
// and answers ARP, answers pings, and announces its address whenever its link comes up.
// Datagrams for a neighbour that has not answered yet wait for it briefly, so the first ones are not lost.
#pragma once

#include "base/clock.hpp"
#include "dataplane/dpdk/ethernet_port.hpp"
#include "dataplane/dpdk/link_watch.hpp"

namespace sherd {

class ArpPort final : public EthernetPort {
 public:
  /// Frames that may wait for ARP, for one neighbour and for all. More are dropped.
  static constexpr size_t waiting_per_neighbour = 256;
  static constexpr size_t waiting_in_all = 1024;
  /// More are ignored, so that they cannot crowd datagrams out of the transmit ring.
  static constexpr size_t pings_per_second = 1000;
  static constexpr size_t own_mbufs = EthernetPort::own_mbufs + waiting_in_all + 1;

  ArpPort(std::string_view kind, const PortSettings& settings, size_t packets, std::unique_ptr<Device> device);
  ~ArpPort() override;

  /// Throws Error if the subnet, the gateway or the VLAN makes no sense.
  static void check_routing(const PortSettings& settings);

  std::string_view kind() const override { return kind_; }
  bool wakes_loop() const override { return false; }
  void send(const Address& to, std::span<const Packet* const> packets) override;
  std::span<const MutableBytes> receive() override;

 private:
  struct Neighbour {
    Ipv4Host host{};
    std::optional<MacAddress> mac;
    Instant last_used{};
    Instant next_request{};
    Duration request_pause{};
    std::vector<rte_mbuf*> waiting;
    Instant waiting_since{};
  };

  void on_other_frame(ByteView frame) override;
  void on_arp(const ArpMessage& message);
  void on_ping(const EchoRequest& request);
  void on_too_large(const TooLarge& notice);
  void watch_link(Instant now);
  std::optional<Ipv4Host> next_hop(const Address& to);
  Neighbour* find(const Ipv4Host& host);
  Neighbour& find_or_add(const Ipv4Host& host);
  void ask_if_due(Neighbour& neighbour, Instant now);
  void learn(Neighbour& neighbour, const MacAddress& mac);
  void drop_waiting(Neighbour& neighbour);
  void transmit(const ArpMessage& message);

  std::string_view kind_;
  unsigned prefix_length_;
  std::optional<Address> gateway_;
  std::vector<Neighbour> neighbours_;
  size_t waiting_ = 0;
  /// Nothing if the device has no link to lose.
  std::optional<LinkWatch> link_watch_;
  size_t pings_left_ = 0;
  Instant pings_renewed_at_{};
  // Each is said once, since the network decides how often it happens.
  bool reported_no_route_ = false;
  bool reported_conflict_ = false;
  bool reported_too_large_ = false;
};

}  // namespace sherd
