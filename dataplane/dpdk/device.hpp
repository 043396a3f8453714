// A running DPDK device with its pool, as a port sees it: bursts of whole Ethernet frames, one mbuf each.
#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "dataplane/dpdk/frame.hpp"
#include "dataplane/dpdk/mbuf_pool.hpp"
#include "link/port_settings.hpp"

namespace sherd {

struct LinkState {
  bool up = false;
  /// A second. Zero if the device does not say.
  uint32_t megabits = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  /// Holds the `count` mbufs that the device was opened with, on top of all that the device itself can tie up.
  virtual MbufPool& pool() = 0;
  virtual MacAddress mac() const = 0;

  /// Never blocks. The caller is the only owner of what arrives.
  virtual size_t receive(std::span<rte_mbuf*> out) = 0;
  /// Takes over one reference to each frame, and changes none of them.
  virtual void transmit(std::span<rte_mbuf*> frames) = 0;

  /// Whether it fills in the IP checksum of a frame that asks for that.
  virtual bool writes_ip_checksum() const { return false; }
  /// Nothing if it has no link to lose. May make a system call. Throws Error if the device will not work again.
  virtual std::optional<LinkState> link() { return std::nullopt; }
};

/// Room for a frame of the settings' MTU, or of Ethernet's usual one, with its checksum and VLAN tags.
inline size_t frame_room(const PortSettings& settings) {
  constexpr size_t framing_bytes = ethernet_header_bytes + 12;
  constexpr size_t granule = 128;
  return (std::max<size_t>(settings.mtu, 1500) + framing_bytes + granule - 1) / granule * granule;
}

// DPDK must have been started, and the thread be in the settings' network namespace. They throw Error.
std::unique_ptr<Device> open_memif_device(const PortSettings& settings, size_t count);
std::unique_ptr<Device> open_ring_device(const PortSettings& settings, size_t count);

// These check the host, start DPDK with the memory that they need, and enter the namespace. They throw Error.
std::unique_ptr<Device> open_pci_device(const PortSettings& settings, size_t count);
std::unique_ptr<Device> open_vdev_device(const PortSettings& settings, size_t count);

}  // namespace sherd
