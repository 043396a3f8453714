#include "dataplane/dpdk/frame.hpp"

#include <net/ethernet.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <netinet/ip.h>

#include <algorithm>

#include "base/codec.hpp"

namespace sherd {
namespace {

// Where each field starts within its header.
namespace ethernet {
constexpr size_t destination = 0, source = 6, type = 12;
}
namespace ipv4 {
constexpr size_t version_and_words = 0, length = 2, fragment = 6, time_to_live = 8, protocol = 9, checksum = 10;
constexpr size_t source = 12, destination = 16, least_bytes = 20;
}  // namespace ipv4
namespace udp {
constexpr size_t source = 0, destination = 2, length = 4, bytes = 8;
}
namespace arp {
constexpr size_t operation = 6, sender_mac = 8, sender = 14, target_mac = 18, target = 24, bytes = 28;
/// The kinds of the two addresses, then their sizes.
constexpr std::array<uint8_t, 6> ipv4_over_ethernet{0x00, 0x01, 0x08, 0x00, 6, 4};
}  // namespace arp

constexpr MacAddress broadcast{0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

size_t get_16(const uint8_t* from) { return ntohs(load<uint16_t>(from)); }
void put_16(uint8_t* to, size_t value) { store(to, htons(static_cast<uint16_t>(value))); }

template <typename Array>
Array get(const uint8_t* from) {
  Array bytes;
  std::memcpy(bytes.data(), from, bytes.size());
  return bytes;
}

template <size_t N>
void put(uint8_t* to, const std::array<uint8_t, N>& bytes) {
  std::memcpy(to, bytes.data(), N);
}

uint32_t sum_of_words(const uint8_t* header, size_t bytes) {
  size_t sum = 0;
  for (size_t offset = 0; offset < bytes; offset += 2) sum += get_16(header + offset);
  return static_cast<uint32_t>(sum);
}

uint16_t checksum_of(size_t sum) {
  sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<uint16_t>(~(sum + (sum >> 16)));
}

/// Returns where the frame's contents start.
uint8_t* put_ethernet_header(uint8_t* frame, const MacAddress& from, const MacAddress& to, size_t type) {
  put(frame + ethernet::destination, to);
  put(frame + ethernet::source, from);
  put_16(frame + ethernet::type, type);
  return frame + ethernet_header_bytes;
}

}  // namespace

UdpHeaders::UdpHeaders(const MacAddress& source_mac, const Address& source, const MacAddress& next_hop,
                       const Address& destination) {
  uint8_t* ip = put_ethernet_header(pattern_.data(), source_mac, next_hop, ETHERTYPE_IP);
  ip[ipv4::version_and_words] = IPVERSION << 4 | ipv4::least_bytes / 4;
  // What is never fragmented needs no identification, so a packet sent again is not changed under the device.
  put_16(ip + ipv4::fragment, IP_DF);
  ip[ipv4::time_to_live] = IPDEFTTL;
  ip[ipv4::protocol] = IPPROTO_UDP;
  put(ip + ipv4::source, ipv4_host(source));
  put(ip + ipv4::destination, ipv4_host(destination));
  put_16(ip + ipv4::least_bytes + udp::source, source.port);
  put_16(ip + ipv4::least_bytes + udp::destination, destination.port);
  sum_without_length_ = sum_of_words(ip, ipv4::least_bytes);
}

void UdpHeaders::write(uint8_t* frame, size_t payload_bytes) const {
  // Finished aside: the device may be reading this frame from an earlier send, and must never see a half-made header.
  auto headers = pattern_;
  uint8_t* ip = headers.data() + ethernet_header_bytes;
  const size_t length = ipv4::least_bytes + udp::bytes + payload_bytes;
  put_16(ip + ipv4::length, length);
  put_16(ip + ipv4::checksum, checksum_of(sum_without_length_ + length));
  put_16(ip + ipv4::least_bytes + udp::length, udp::bytes + payload_bytes);
  put(frame, headers);
}

void set_destination_mac(uint8_t* frame, const MacAddress& mac) { put(frame + ethernet::destination, mac); }

std::optional<MutableBytes> udp_payload(MutableBytes frame, const Address& own) {
  if (frame.size() < udp_headers_bytes || get_16(&frame[ethernet::type]) != ETHERTYPE_IP) return std::nullopt;
  const MutableBytes ip = frame.subspan(ethernet_header_bytes);
  const size_t header_bytes = size_t{4} * (ip[ipv4::version_and_words] & 0x0f);
  const size_t length = get_16(&ip[ipv4::length]);
  if (ip[ipv4::version_and_words] >> 4 != IPVERSION || header_bytes < ipv4::least_bytes) return std::nullopt;
  if (length > ip.size() || length < header_bytes + udp::bytes) return std::nullopt;
  if (ip[ipv4::protocol] != IPPROTO_UDP || (get_16(&ip[ipv4::fragment]) & (IP_MF | IP_OFFMASK)) != 0) {
    return std::nullopt;
  }
  if (get<Ipv4Host>(&ip[ipv4::destination]) != ipv4_host(own)) return std::nullopt;
  if (checksum_of(sum_of_words(ip.data(), header_bytes)) != 0) return std::nullopt;

  const MutableBytes datagram = ip.subspan(header_bytes, length - header_bytes);
  const size_t datagram_bytes = get_16(&datagram[udp::length]);
  if (datagram_bytes < udp::bytes || datagram_bytes > datagram.size()) return std::nullopt;
  if (get_16(&datagram[udp::destination]) != own.port) return std::nullopt;
  return datagram.subspan(udp::bytes, datagram_bytes - udp::bytes);
}

std::optional<ArpMessage> ArpMessage::parse(ByteView frame) {
  if (frame.size() < ethernet_header_bytes + arp::bytes || get_16(&frame[ethernet::type]) != ETHERTYPE_ARP) {
    return std::nullopt;
  }
  const uint8_t* body = &frame[ethernet_header_bytes];
  const size_t operation = get_16(body + arp::operation);
  const bool from_a_group = (body[arp::sender_mac] & 1) != 0;
  if (!std::equal(arp::ipv4_over_ethernet.begin(), arp::ipv4_over_ethernet.end(), body) || from_a_group ||
      (operation != ARPOP_REQUEST && operation != ARPOP_REPLY)) {
    return std::nullopt;
  }
  return ArpMessage{.is_request = operation == ARPOP_REQUEST,
                    .sender_mac = get<MacAddress>(body + arp::sender_mac),
                    .sender = get<Ipv4Host>(body + arp::sender),
                    .target_mac = get<MacAddress>(body + arp::target_mac),
                    .target = get<Ipv4Host>(body + arp::target)};
}

void ArpMessage::write(uint8_t* frame) const {
  std::memset(frame, 0, arp_frame_bytes);
  uint8_t* body = put_ethernet_header(frame, sender_mac, is_request ? broadcast : target_mac, ETHERTYPE_ARP);
  put(body, arp::ipv4_over_ethernet);
  put_16(body + arp::operation, is_request ? ARPOP_REQUEST : ARPOP_REPLY);
  put(body + arp::sender_mac, sender_mac);
  put(body + arp::sender, sender);
  put(body + arp::target_mac, target_mac);
  put(body + arp::target, target);
}

}  // namespace sherd
