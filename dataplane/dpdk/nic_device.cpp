#include "dataplane/dpdk/nic_device.hpp"

#include <sched.h>

#include <array>
#include <atomic>

#include "base/error.hpp"
#include "base/log.hpp"
#include "dataplane/dpdk/eal.hpp"
#include "dataplane/dpdk/numa.hpp"

namespace sherd {
namespace {

constexpr uint64_t hashed_fields = RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_UDP;

struct ReceiveOffload {
  bool Offloads::* flag;
  uint64_t bit;
};
constexpr std::array<ReceiveOffload, 4> receive_offloads{{{&Offloads::check_ip_checksum, RTE_ETH_RX_OFFLOAD_IPV4_CKSUM},
                                                          {&Offloads::strip_vlan, RTE_ETH_RX_OFFLOAD_VLAN_STRIP},
                                                          {&Offloads::filter_vlan, RTE_ETH_RX_OFFLOAD_VLAN_FILTER},
                                                          {&Offloads::scatter, RTE_ETH_RX_OFFLOAD_SCATTER}}};

RingLimits limits_of(const rte_eth_desc_lim& limits) {
  return {limits.nb_min, limits.nb_max == 0 ? uint16_t{UINT16_MAX} : limits.nb_max, limits.nb_align};
}

NicDescription describe(const Ethdev& ethdev) {
  const rte_eth_dev_info info = ethdev.info();
  NicDescription nic{
      .name = ethdev.name(),
      .receive_queues = info.max_rx_queues,
      .transmit_queues = info.max_tx_queues,
      .rss = (info.flow_type_rss_offloads & hashed_fields) != 0,
      .greatest_mtu = std::min<size_t>(info.max_mtu, info.max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN),
      .least_buffer_bytes = info.min_rx_bufsize,
      .receive_ring = limits_of(info.rx_desc_lim),
      .transmit_ring = limits_of(info.tx_desc_lim),
      .offloads = {.write_ip_checksum = (info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_IPV4_CKSUM) != 0,
                   .link_interrupt = (*info.dev_flags & RTE_ETH_DEV_INTR_LSC) != 0}};
  for (const auto [flag, bit] : receive_offloads) nic.offloads.*flag = (info.rx_offload_capa & bit) != 0;
  return nic;
}

rte_eth_conf configuration_for(const NicPlan& plan, const rte_eth_dev_info& info) {
  rte_eth_conf configuration{};
  configuration.rxmode.mtu = static_cast<uint32_t>(plan.mtu);
  for (const auto [flag, bit] : receive_offloads) configuration.rxmode.offloads |= plan.offloads.*flag ? bit : 0;
  configuration.txmode.offloads = plan.offloads.write_ip_checksum ? RTE_ETH_TX_OFFLOAD_IPV4_CKSUM : 0;
  configuration.intr_conf.lsc = plan.offloads.link_interrupt ? 1 : 0;
  if (plan.rss) {
    configuration.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
    configuration.rx_adv_conf.rss_conf.rss_hf = info.flow_type_rss_offloads & hashed_fields;
  }
  return configuration;
}

/// Learns that a device has lost its set-up, as a virtual function does when its host resets it.
class ResetAlarm {
 public:
  explicit ResetAlarm(uint16_t id) : id_(id) { rte_eth_dev_callback_register(id_, event, on_event, this); }
  ResetAlarm(const ResetAlarm&) = delete;
  ResetAlarm& operator=(const ResetAlarm&) = delete;
  ~ResetAlarm() {
    while (rte_eth_dev_callback_unregister(id_, event, on_event, this) == -EAGAIN) sched_yield();
  }

  bool rang() const { return rang_; }

 private:
  static constexpr rte_eth_event_type event = RTE_ETH_EVENT_INTR_RESET;

  /// On DPDK's own thread.
  static int on_event(uint16_t, rte_eth_event_type, void* alarm, void*) {
    static_cast<ResetAlarm*>(alarm)->rang_ = true;
    return 0;
  }

  uint16_t id_;
  std::atomic<bool> rang_ = false;
};

class NicDevice final : public Device {
 public:
  NicDevice(FoundNic nic, const PortSettings& settings, size_t count)
      : ethdev_(std::move(nic.ethdev)),
        carrier_(std::move(nic.carrier)),
        reset_(ethdev_->id()),
        numa_node_(rte_eth_dev_socket_id(ethdev_->id())) {
    eal::complaints();  // The device was found in spite of them.
    const std::vector<NicPlan> plans = plans_for(nic.description, settings);
    pool_ = MbufPool::in_device_memory(count + plans.front().mbufs(), plans.front().buffer_bytes, numa_node_);
    plan_ = follow_first_that_works(plans, settings.vlan);
    mac_ = ethdev_->mac();
    if (mac_ == MacAddress{}) mac_ = mac_derived_from(ipv4_host(settings.address));

    if (const std::string notice = queue_notice(nic.description, settings, plan_); !notice.empty()) {
      log::warning("{}", notice);
    }
    log::info("{} has {}; its MAC address is {}, and its packets are in {}{}", ethdev_->name(), plan_.text(),
              mac_text(mac_), rte_eal_has_hugepages() != 0 ? "hugepages" : "ordinary memory",
              numa_node_ < 0 ? "" : fmt::format(" on NUMA node {}", numa_node_));
  }

  MbufPool& pool() override { return *pool_; }
  MacAddress mac() const override { return mac_; }
  bool writes_ip_checksum() const override { return plan_.offloads.write_ip_checksum; }

  size_t receive(std::span<rte_mbuf*> out) override {
    // The port is opened on the main thread, so only now is the dataplane's core known.
    if (!std::exchange(polled_, true)) check_core();
    size_t count = 0;
    for (size_t visited = 0; visited < plan_.receive_queues && count < out.size(); ++visited) {
      if (++next_queue_ == plan_.receive_queues) next_queue_ = 0;
      count += ethdev_->receive(next_queue_, out.subspan(count));
    }
    // The first mbuf has room for any frame within the MTU. A larger one stays in pieces, and is refused as cut.
    for (rte_mbuf* frame : out.first(count)) rte_pktmbuf_linearize(frame);
    return count;
  }

  void transmit(std::span<rte_mbuf*> frames) override { ethdev_->transmit(frames); }

  std::optional<LinkState> link() override {
    if (reset_.rang()) throw Error("{} was reset from outside; start the node again", ethdev_->name());
    if (carrier_) return LinkState{.up = carrier_()};
    rte_eth_link link{};
    if (rte_eth_link_get_nowait(ethdev_->id(), &link) != 0) return LinkState{.up = true};
    return LinkState{.up = link.link_status == RTE_ETH_LINK_UP,
                     .megabits = link.link_speed == RTE_ETH_SPEED_NUM_UNKNOWN ? 0 : link.link_speed};
  }

 private:
  NicPlan follow_first_that_works(const std::vector<NicPlan>& plans, uint16_t vlan) {
    for (size_t index = 0;; ++index) {
      try {
        follow(plans[index], vlan);
        return plans[index];
      } catch (const Error& error) {
        if (index + 1 == plans.size()) {
          const bool jumbo = plans[index].mtu > RTE_ETHER_MTU;
          throw Error("{}; check the arguments in device{}", error.what(), jumbo ? ", or lower mtu" : "");
        }
        log::warning("{}; trying {}", error.what(), plans[index + 1].text());
        rte_eth_dev_stop(ethdev_->id());
        eal::complaints();
      }
    }
  }

  void follow(const NicPlan& plan, uint16_t vlan) {
    const uint16_t id = ethdev_->id();
    const auto numa_node = static_cast<unsigned>(numa_node_);
    const rte_eth_conf configuration = configuration_for(plan, ethdev_->info());
    ethdev_->check(rte_eth_dev_configure(id, plan.receive_queues, plan.transmit_queues, &configuration), "configure");
    if (plan.mtu > RTE_ETHER_MTU) {
      // Some drivers tell the device only here, and others have no such call.
      const int result = rte_eth_dev_set_mtu(id, static_cast<uint16_t>(plan.mtu));
      if (result != -ENOTSUP) ethdev_->check(result, fmt::format("set an mtu of {} on", plan.mtu));
    }
    for (uint16_t queue = 0; queue < plan.transmit_queues; ++queue) {
      ethdev_->check(rte_eth_tx_queue_setup(id, queue, plan.transmit_ring, numa_node, nullptr),
                     fmt::format("set up transmit queue {} of", queue));
    }
    for (uint16_t queue = 0; queue < plan.receive_queues; ++queue) {
      ethdev_->check(rte_eth_rx_queue_setup(id, queue, plan.receive_ring, numa_node, nullptr, pool_->get()),
                     fmt::format("set up receive queue {} of", queue));
    }
    ethdev_->start();
    if (plan.offloads.filter_vlan) {
      ethdev_->check(rte_eth_dev_vlan_filter(id, vlan, 1), fmt::format("admit VLAN {} to", vlan));
    }
  }

  void check_core() const {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) != 1) {
      log::info("{} is polled between naps; cores.dataplane gives it a core that busy-polls", ethdev_->name());
      return;
    }
    const auto core = static_cast<unsigned>(sched_getcpu());
    log::info("{} is polled on core {}", ethdev_->name(), core);
    if (const std::string warning = distant_core_warning(ethdev_->name(), numa_node_, core, "/sys"); !warning.empty()) {
      log::warning("{}", warning);
    }
  }

  /// Made after the device, which tells the NUMA node, and destroyed after it too.
  std::optional<MbufPool> pool_;
  std::unique_ptr<Ethdev> ethdev_;
  std::function<bool()> carrier_;
  ResetAlarm reset_;
  int numa_node_;
  NicPlan plan_;
  MacAddress mac_{};
  uint16_t next_queue_ = 0;
  bool polled_ = false;
};

}  // namespace

FoundNic::FoundNic(std::unique_ptr<Ethdev> found) : ethdev(std::move(found)), description(describe(*ethdev)) {}

std::unique_ptr<Device> open_nic_device(FoundNic nic, const PortSettings& settings, size_t count) {
  return std::make_unique<NicDevice>(std::move(nic), settings, count);
}

size_t nic_pool_bytes(const NicDescription& nic, const PortSettings& settings, size_t count) {
  const NicPlan plan = plans_for(nic, settings).front();
  return MbufPool::device_memory_bytes(count + plan.mbufs(), plan.buffer_bytes, eal::needs_hugepages(settings));
}

}  // namespace sherd
