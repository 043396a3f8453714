// What all DPDK ports share: packets that are mbufs, their headers, and picking datagrams out of arriving frames.
// A subclass finds out which MAC address a datagram goes to.
//
// The caller's packets are counted apart from the pool, which is sized for them plus everything that the port and its
// device can tie up. So neither a caller that holds all of its packets nor a stalled transmit ring starves receiving.
#pragma once

#include <array>
#include <functional>

#include "dataplane/dpdk/device.hpp"
#include "link/datagram_port.hpp"

namespace sherd {

class EthernetPort : public DatagramPort {
 public:
  static constexpr size_t burst_frames = 64;
  /// Beside the caller's: the burst last received, and its replacements in the device's ring.
  static constexpr size_t own_mbufs = 2 * burst_frames;

  ~EthernetPort() override;

  Address address() const final { return address_; }
  size_t largest_datagram() const final { return largest_datagram_; }
  bool allocate(size_t count, std::vector<Packet>& out) final;

 protected:
  /// `device` was opened with at least `packets` + own_mbufs.
  EthernetPort(const PortSettings& settings, size_t packets, std::unique_ptr<Device> device);

  Device& device() const { return *device_; }
  UdpHeaders headers_for(const MacAddress& next_hop, const Address& to) const {
    return {mac_, address_, next_hop, to, framing_};
  }
  /// Writes the headers into the packet's headroom, and returns a new reference to it.
  rte_mbuf* frame(const Packet& packet, const UdpHeaders& headers) const;
  void send_through(const MacAddress& next_hop, const Address& to, std::span<const Packet* const> packets);
  /// Sends a frame of the port's own, which `write` fills in without a tag. It must fit the MTU.
  void send_frame(size_t bytes, const std::function<void(uint8_t* frame)>& write);

  std::span<const MutableBytes> receive_datagrams();
  /// An arrival on the port's VLAN that is not a datagram for this port, without its tag.
  virtual void on_other_frame(ByteView frame) = 0;

 private:
  void release(void* handle) noexcept final;
  void free_arrivals();

  std::unique_ptr<Device> device_;
  MbufPool& pool_;
  MacAddress mac_;
  Framing framing_;
  Address address_;
  size_t largest_datagram_;
  size_t allowance_;

  std::array<rte_mbuf*, burst_frames> arrivals_{};
  size_t arrival_count_ = 0;
  std::array<MutableBytes, burst_frames> datagrams_{};
};

}  // namespace sherd
