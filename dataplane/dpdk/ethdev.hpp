// Owns one DPDK Ethernet device, from the moment its driver has found it. Its own ways of bringing it up ask for no
// offload. The pool that it receives into must outlive it. Failures throw Error.
#pragma once

#include <rte_ethdev.h>

#include <span>
#include <string>

#include "dataplane/dpdk/frame.hpp"
#include "dataplane/dpdk/mbuf_pool.hpp"

namespace sherd {

class Ethdev {
 public:
  /// Entries in each receive or transmit ring, at most.
  static constexpr uint16_t ring_size = 2048;

  /// `name` is what errors call it.
  Ethdev(uint16_t id, std::string name) : id_(id), name_(std::move(name)) {}
  /// Makes a virtual device. `driver` is "net_memif" or the like.
  Ethdev(std::string_view driver, const std::string& arguments, std::string name);
  Ethdev(const Ethdev&) = delete;
  Ethdev& operator=(const Ethdev&) = delete;
  ~Ethdev();

  uint16_t id() const { return id_; }
  const std::string& name() const { return name_; }
  rte_eth_dev_info info() const;
  MacAddress mac() const;

  /// The three steps of bringing it up, for a driver that needs something done between them.
  void configure(uint16_t queues, size_t mtu);
  /// False if the driver refuses.
  bool set_up_queue(uint16_t queue, const MbufPool& pool);
  void start();
  /// All three, with one queue.
  void bring_up(const MbufPool& pool, size_t mtu);

  size_t receive(uint16_t queue, std::span<rte_mbuf*> out) const {
    return rte_eth_rx_burst(id_, queue, out.data(), static_cast<uint16_t>(out.size()));
  }
  /// Takes over one reference to each frame. Those that find the ring full are dropped.
  void transmit(std::span<rte_mbuf*> frames) const;

  /// Throws unless DPDK's `result` is zero. `action` goes between "cannot" and the device's name.
  void check(int result, std::string_view action) const;

 private:
  uint16_t id_ = 0;
  std::string name_;
};

}  // namespace sherd
