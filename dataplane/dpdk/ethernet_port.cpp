#include "dataplane/dpdk/ethernet_port.hpp"

#include "link/udp/udp_socket.hpp"

namespace sherd {
namespace {

/// Bursts with no datagram in them that one call reads past, so that a flood of other frames cannot hold the thread.
constexpr int barren_bursts = 8;

std::optional<uint16_t> stripped_tag(const rte_mbuf& mbuf) {
  return (mbuf.ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) != 0 ? std::optional(mbuf.vlan_tci) : std::nullopt;
}

bool has_good_ip_checksum(const rte_mbuf& mbuf) {
  return (mbuf.ol_flags & RTE_MBUF_F_RX_IP_CKSUM_MASK) == RTE_MBUF_F_RX_IP_CKSUM_GOOD;
}

}  // namespace

EthernetPort::EthernetPort(const PortSettings& settings, size_t packets, std::unique_ptr<Device> device)
    : device_(std::move(device)),
      pool_(device_->pool()),
      mac_(device_->mac()),
      framing_{.vlan = settings.vlan, .device_writes_checksum = device_->writes_ip_checksum()},
      address_(settings.address),
      largest_datagram_(largest_udp_payload(settings)),
      allowance_(packets) {}

EthernetPort::~EthernetPort() { free_arrivals(); }

bool EthernetPort::allocate(size_t count, std::vector<Packet>& out) {
  if (count > allowance_) return false;
  pool_.adopt_thread();
  std::array<rte_mbuf*, burst_frames> mbufs;
  const size_t size_before = out.size();
  while (count != 0) {
    const size_t some = std::min(count, mbufs.size());
    if (rte_pktmbuf_alloc_bulk(pool_.get(), mbufs.data(), static_cast<unsigned>(some)) != 0) {
      out.resize(size_before);  // A driver holds more than was reckoned with.
      return false;
    }
    for (rte_mbuf* mbuf : std::span(mbufs).first(some)) {
      // The payload starts on a cache line, and the frame just before it.
      out.emplace_back(*this, mbuf, rte_pktmbuf_mtod(mbuf, uint8_t*));
      mbuf->data_off = static_cast<uint16_t>(RTE_PKTMBUF_HEADROOM - udp_headers_bytes - framing_.tag_bytes());
      if (framing_.device_writes_checksum) {
        mbuf->ol_flags = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM;
        mbuf->l2_len = ethernet_header_bytes + framing_.tag_bytes();
        mbuf->l3_len = ipv4_header_bytes;
      }
    }
    allowance_ -= some;
    count -= some;
  }
  return true;
}

void EthernetPort::release(void* handle) noexcept {
  pool_.adopt_thread();
  rte_pktmbuf_free_seg(static_cast<rte_mbuf*>(handle));
  ++allowance_;
}

rte_mbuf* EthernetPort::frame(const Packet& packet, const UdpHeaders& headers) const {
  SHERD_ASSERT(packet.size() <= largest_datagram_);
  auto* mbuf = static_cast<rte_mbuf*>(packet.handle());
  headers.write(packet.data() - headers.size(), packet.size());
  mbuf->pkt_len = mbuf->data_len = static_cast<uint16_t>(headers.size() + packet.size());
  rte_mbuf_refcnt_update(mbuf, 1);
  return mbuf;
}

void EthernetPort::send_through(const MacAddress& next_hop, const Address& to, std::span<const Packet* const> packets) {
  pool_.adopt_thread();
  const UdpHeaders headers = headers_for(next_hop, to);
  std::array<rte_mbuf*, burst_frames> frames;
  while (!packets.empty()) {
    const size_t count = std::min(packets.size(), frames.size());
    for (size_t index = 0; index < count; ++index) frames[index] = frame(*packets[index], headers);
    device_->transmit(std::span(frames).first(count));
    packets = packets.subspan(count);
  }
}

void EthernetPort::send_frame(size_t bytes, const std::function<void(uint8_t*)>& write) {
  rte_mbuf* frame = rte_pktmbuf_alloc(pool_.get());
  if (frame == nullptr) return;
  auto* start =
      reinterpret_cast<uint8_t*>(rte_pktmbuf_append(frame, static_cast<uint16_t>(framing_.tag_bytes() + bytes)));
  SHERD_ASSERT(start != nullptr);
  write(start + framing_.tag_bytes());
  if (framing_.vlan != 0) add_vlan_tag(start, framing_.vlan);
  device_->transmit({&frame, 1});
}

std::span<const MutableBytes> EthernetPort::receive_datagrams() {
  pool_.adopt_thread();
  size_t count = 0;
  for (int burst = 0; burst < barren_bursts && count == 0; ++burst) {
    free_arrivals();
    arrival_count_ = device_->receive(arrivals_);
    if (arrival_count_ == 0) break;
    for (rte_mbuf* mbuf : std::span(arrivals_).first(arrival_count_)) {
      // Of a frame too large for one mbuf this is the first part, which parses as a cut frame.
      const std::optional<MutableBytes> bytes =
          remove_vlan_tag({rte_pktmbuf_mtod(mbuf, uint8_t*), mbuf->data_len}, framing_.vlan, stripped_tag(*mbuf));
      if (!bytes) continue;
      if (const auto payload = udp_payload(*bytes, address_, has_good_ip_checksum(*mbuf))) {
        datagrams_[count++] = *payload;
      } else {
        on_other_frame(*bytes);
      }
    }
  }
  return std::span(datagrams_).first(count);
}

void EthernetPort::free_arrivals() {
  if (arrival_count_ == 0) return;
  rte_pktmbuf_free_bulk(arrivals_.data(), static_cast<unsigned>(std::exchange(arrival_count_, 0)));
}

}  // namespace sherd
