// How a NIC is set up, decided from what it says of itself and from the settings. Nothing here calls DPDK, so the
// decisions can be tested for devices that are not at hand. No plan asks for what the device does not offer.
#pragma once

#include <string>
#include <vector>

#include "link/port_settings.hpp"

namespace sherd {

/// Those that a port can use. Two common ones are missing because a packet is shared with its sender, who may send it
/// again: fast freeing forbids that, and so do the drivers that insert VLAN tags by moving bytes.
struct Offloads {
  bool check_ip_checksum = false;
  bool write_ip_checksum = false;
  bool strip_vlan = false;
  bool link_interrupt = false;
  /// Without these two some devices receive nothing, so `offloads = false` leaves them on.
  bool filter_vlan = false;
  bool scatter = false;

  bool operator==(const Offloads&) const = default;
};

struct RingLimits {
  uint16_t least = 0;
  uint16_t most = UINT16_MAX;
  uint16_t multiple_of = 1;
};

/// As it starts out, a device with no limits and no offloads.
struct NicDescription {
  /// What messages call it.
  std::string name;
  uint16_t receive_queues = UINT16_MAX;
  uint16_t transmit_queues = UINT16_MAX;
  /// Frames come to all of its receive queues, however few are asked for.
  bool fills_every_queue = false;
  bool rss = false;
  size_t greatest_mtu = UINT16_MAX;
  /// The driver carries frames up to greatest_mtu, but refuses to be told of any MTU above Ethernet's usual one.
  bool hides_jumbo_frames = false;
  size_t least_buffer_bytes = 0;
  RingLimits receive_ring;
  RingLimits transmit_ring;
  Offloads offloads;
};

struct NicPlan {
  uint16_t receive_queues = 1;
  /// Only the first is used. Some drivers insist on pairs.
  uint16_t transmit_queues = 1;
  bool rss = false;
  uint16_t receive_ring = 0;
  uint16_t transmit_ring = 0;
  /// What the driver is told.
  size_t mtu = 0;
  /// Each holds a whole frame, even with scatter.
  size_t buffer_bytes = 0;
  Offloads offloads;

  /// The most that the device can tie up.
  size_t mbufs() const;
  /// "4 receive queues with RSS, and the offloads ..."
  std::string text() const;

  bool operator==(const NicPlan&) const = default;
};

/// Room for a frame of this MTU, its tags and what a driver puts before it.
size_t buffer_bytes_for(size_t mtu);

/// The best plan, then ever plainer ones for a driver that refuses what it offered. None needs more or larger mbufs
/// than the first. Throws Error if the device cannot do what the settings need.
std::vector<NicPlan> plans_for(const NicDescription& nic, const PortSettings& settings);

/// Why the plan has another number of queues than the settings ask for. Empty if it has not.
std::string queue_notice(const NicDescription& nic, const PortSettings& settings, const NicPlan& plan);

}  // namespace sherd
