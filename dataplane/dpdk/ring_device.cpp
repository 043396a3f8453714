// A cable between two ports of one process, made of two DPDK rings.
#include <rte_eth_ring.h>

#include <map>

#include "base/error.hpp"
#include "dataplane/dpdk/device.hpp"
#include "dataplane/dpdk/eal.hpp"
#include "dataplane/dpdk/ethdev.hpp"

namespace sherd {
namespace {

using RingHandle = std::unique_ptr<rte_ring, void (*)(rte_ring*)>;

RingHandle make_ring() {
  RingHandle ring(rte_ring_create(eal::unique_name("cable").c_str(), Ethdev::ring_size, SOCKET_ID_ANY,
                                  RING_F_SP_ENQ | RING_F_SC_DEQ | RING_F_EXACT_SZ),
                  rte_ring_free);
  if (!ring) throw Error("cannot make a DPDK ring; raise DPDK's -m in eal_arguments{}", eal::complaints());
  return ring;
}

/// The frames in flight belong to the cable, so either port may close first.
struct Cable {
  /// Enough for both rings full, and for the bursts that each end has in hand.
  explicit Cable(size_t frame_bytes)
      : pool(MbufPool::in_plain_memory(size_t{3} * Ethdev::ring_size, frame_bytes, MbufPool::Users::many_threads)) {}

  MbufPool pool;
  std::array<RingHandle, 2> towards{make_ring(), make_ring()};
  std::array<bool, 2> plugged{};
};

std::shared_ptr<Cable> cable_with_a_free_end(const PortSettings& settings) {
  static std::map<std::string, std::weak_ptr<Cable>> cables;
  std::erase_if(cables, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Cable> cable = cables[settings.device].lock();
  if (!cable) cables[settings.device] = cable = std::make_shared<Cable>(frame_room(settings));
  if (cable->plugged[0] && cable->plugged[1]) {
    throw Error("the ring {} already joins two ports; choose another device name", settings.device);
  }
  if (rte_pktmbuf_data_room_size(cable->pool.get()) != RTE_PKTMBUF_HEADROOM + frame_room(settings)) {
    throw Error("the two ends of the ring {} differ in mtu; give them the same", settings.device);
  }
  return cable;
}

uint16_t plug_into(const Cable& cable, size_t end) {
  rte_ring* const inward = cable.towards[end].get();
  rte_ring* const outward = cable.towards[1 - end].get();
  const int id = rte_eth_from_rings(eal::unique_name("end").c_str(), &inward, 1, &outward, 1, 0);
  if (id < 0) throw Error("cannot create a ring device{}", eal::complaints());
  return static_cast<uint16_t>(id);
}

class RingDevice final : public Device {
 public:
  RingDevice(const PortSettings& settings, size_t count)
      : mac_(mac_derived_from(ipv4_host(settings.address))),
        cable_(cable_with_a_free_end(settings)),
        end_(cable_->plugged[0] ? 1 : 0),
        pool_(MbufPool::in_plain_memory(count, frame_room(settings))),
        ethdev_(plug_into(*cable_, end_), fmt::format("the ring {}", settings.device)) {
    ethdev_.bring_up(pool_, settings.mtu);
    cable_->plugged[end_] = true;
  }
  ~RingDevice() override { cable_->plugged[end_] = false; }

  MbufPool& pool() override { return pool_; }
  MacAddress mac() const override { return mac_; }
  size_t receive(std::span<rte_mbuf*> out) override { return ethdev_.receive(0, out); }

  /// The driver hands over the mbuf itself. The receiver opens it in place while the sender may want to send it
  /// again, so what travels is a copy.
  void transmit(std::span<rte_mbuf*> frames) override {
    std::array<rte_mbuf*, 64> copies;
    while (!frames.empty()) {
      const size_t count = std::min(frames.size(), copies.size());
      const bool room = rte_pktmbuf_alloc_bulk(cable_->pool.get(), copies.data(), static_cast<unsigned>(count)) == 0;
      for (size_t index = 0; index < count; ++index) {
        rte_mbuf* frame = frames[index];
        if (room) {
          std::memcpy(rte_pktmbuf_mtod(copies[index], void*), rte_pktmbuf_mtod(frame, void*), frame->data_len);
          copies[index]->pkt_len = copies[index]->data_len = frame->data_len;
        }
        rte_pktmbuf_free(frame);
      }
      if (room) ethdev_.transmit(std::span(copies).first(count));
      frames = frames.subspan(count);
    }
  }

 private:
  MacAddress mac_;
  std::shared_ptr<Cable> cable_;
  size_t end_;
  MbufPool pool_;
  Ethdev ethdev_;
};

}  // namespace

std::unique_ptr<Device> open_ring_device(const PortSettings& settings, size_t count) {
  return std::make_unique<RingDevice>(settings, count);
}

}  // namespace sherd
