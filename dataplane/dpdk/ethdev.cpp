#include "dataplane/dpdk/ethdev.hpp"

#include <rte_bus_vdev.h>
#include <rte_dev.h>

#include <algorithm>

#include "base/error.hpp"
#include "dataplane/dpdk/eal.hpp"

namespace sherd {

Ethdev::Ethdev(std::string_view driver, const std::string& arguments, std::string name) : name_(std::move(name)) {
  const std::string instance = eal::unique_name(driver);
  errno = 0;  // The af_xdp driver looks at it after a call that succeeded.
  if (rte_vdev_init(instance.c_str(), arguments.c_str()) != 0) {
    throw Error(
        "cannot create {}; check that DPDK's driver for {} is installed, that it takes \"{}\", and that the node has "
        "the privileges that it needs{}",
        name_, driver, arguments, eal::complaints());
  }
  if (rte_eth_dev_get_port_by_name(instance.c_str(), &id_) != 0) {
    rte_vdev_uninit(instance.c_str());
    throw Error("{} is not an Ethernet device; choose one of DPDK's net drivers", name_);
  }
}

Ethdev::~Ethdev() {
  rte_eth_dev_info info{};
  const bool known = rte_eth_dev_info_get(id_, &info) == 0;
  rte_eth_dev_stop(id_);
  rte_eth_dev_close(id_);
  if (known) rte_dev_remove(info.device);
}

rte_eth_dev_info Ethdev::info() const {
  rte_eth_dev_info info{};
  check(rte_eth_dev_info_get(id_, &info), "query");
  return info;
}

MacAddress Ethdev::mac() const {
  rte_ether_addr address{};
  check(rte_eth_macaddr_get(id_, &address), "read the MAC address of");
  return std::to_array(address.addr_bytes);
}

void Ethdev::configure(uint16_t queues, size_t mtu) {
  const size_t greatest = info().max_mtu;
  if (mtu > greatest) throw Error("{} takes an mtu of at most {}, not {}; lower mtu", name_, greatest, mtu);
  rte_eth_conf configuration{};
  configuration.rxmode.mtu = static_cast<uint32_t>(mtu);
  check(rte_eth_dev_configure(id_, queues, queues, &configuration), fmt::format("set an mtu of {} on", mtu));
}

bool Ethdev::set_up_queue(uint16_t queue, const MbufPool& pool) {
  uint16_t receive_ring = ring_size;
  uint16_t transmit_ring = ring_size;
  const auto numa_node = static_cast<unsigned>(rte_eth_dev_socket_id(id_));
  return rte_eth_dev_adjust_nb_rx_tx_desc(id_, &receive_ring, &transmit_ring) == 0 &&
         rte_eth_tx_queue_setup(id_, queue, transmit_ring, numa_node, nullptr) == 0 &&
         rte_eth_rx_queue_setup(id_, queue, receive_ring, numa_node, nullptr, pool.get()) == 0;
}

void Ethdev::start() { check(rte_eth_dev_start(id_), "start"); }

void Ethdev::bring_up(const MbufPool& pool, size_t mtu) {
  configure(1, mtu);
  if (!set_up_queue(0, pool)) throw Error("cannot set up the queues of {}{}", name_, eal::complaints());
  start();
}

void Ethdev::transmit(std::span<rte_mbuf*> frames) const {
  while (!frames.empty()) {
    const auto offered = static_cast<uint16_t>(std::min<size_t>(frames.size(), ring_size));
    const uint16_t taken = rte_eth_tx_burst(id_, 0, frames.data(), offered);
    if (taken == 0) break;
    frames = frames.subspan(taken);
  }
  for (rte_mbuf* frame : frames) rte_pktmbuf_free(frame);
}

void Ethdev::check(int result, std::string_view action) const {
  if (result != 0) throw Error("cannot {} {}: {}{}", action, name_, describe_errno(-result), eal::complaints());
}

}  // namespace sherd
