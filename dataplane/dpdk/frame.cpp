#include "dataplane/dpdk/frame.hpp"

#include <fmt/format.h>
#include <net/ethernet.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip_icmp.h>

#include <algorithm>

#include "base/codec.hpp"

namespace sherd {
namespace {

// Where each field starts within its header.
namespace ethernet {
constexpr size_t destination = 0, source = 6, type = 12, tag = 14;
}
namespace ipv4 {
constexpr size_t version_and_words = 0, length = 2, fragment = 6, time_to_live = 8, protocol = 9, checksum = 10;
constexpr size_t source = 12, destination = 16;
}  // namespace ipv4
namespace udp {
constexpr size_t source = 0, destination = 2, length = 4, bytes = 8;
}
namespace icmp {
constexpr size_t type = 0, code = 1, checksum = 2, mtu = 6, bytes = 8;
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

uint32_t sum_of_words(const uint8_t* start, size_t bytes) {
  size_t sum = bytes % 2 == 0 ? 0 : size_t{start[bytes - 1]} << 8;
  for (size_t offset = 0; offset + 1 < bytes; offset += 2) sum += get_16(start + offset);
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

/// Leaves the length and the checksum at zero. Returns where the packet's contents start.
uint8_t* put_ipv4_header(uint8_t* ip, const Ipv4Host& from, const Ipv4Host& to, uint8_t protocol) {
  std::memset(ip, 0, ipv4_header_bytes);
  ip[ipv4::version_and_words] = IPVERSION << 4 | ipv4_header_bytes / 4;
  // What is never fragmented needs no identification, so a packet sent again is not changed under the device.
  put_16(ip + ipv4::fragment, IP_DF);
  ip[ipv4::time_to_live] = IPDEFTTL;
  ip[ipv4::protocol] = protocol;
  put(ip + ipv4::source, from);
  put(ip + ipv4::destination, to);
  return ip + ipv4_header_bytes;
}

/// Empty unless the frame holds a whole and unfragmented packet of that protocol for `own`.
template <typename View>
View ipv4_contents(View frame, const Ipv4Host& own, uint8_t protocol, bool vouched) {
  if (frame.size() < ethernet_header_bytes + ipv4_header_bytes) return {};
  if (get_16(&frame[ethernet::type]) != ETHERTYPE_IP) return {};
  const View ip = frame.subspan(ethernet_header_bytes);
  const size_t header_bytes = size_t{4} * (ip[ipv4::version_and_words] & 0x0f);
  const size_t length = get_16(&ip[ipv4::length]);
  if (ip[ipv4::version_and_words] >> 4 != IPVERSION || header_bytes < ipv4_header_bytes) return {};
  if (length > ip.size() || length < header_bytes) return {};
  if (ip[ipv4::protocol] != protocol || (get_16(&ip[ipv4::fragment]) & (IP_MF | IP_OFFMASK)) != 0) return {};
  if (get<Ipv4Host>(&ip[ipv4::destination]) != own) return {};
  if (!vouched && checksum_of(sum_of_words(ip.data(), header_bytes)) != 0) return {};
  return ip.subspan(header_bytes, length - header_bytes);
}

/// Empty unless the frame holds an intact one of that type and code for `own`.
ByteView icmp_message(ByteView frame, const Ipv4Host& own, uint8_t type, uint8_t code) {
  const ByteView message = ipv4_contents(frame, own, IPPROTO_ICMP, false);
  if (message.size() < icmp::bytes || message[icmp::type] != type || message[icmp::code] != code) return {};
  return checksum_of(sum_of_words(message.data(), message.size())) == 0 ? message : ByteView();
}

}  // namespace

std::string mac_text(const MacAddress& mac) { return fmt::format("{:02x}", fmt::join(mac, ":")); }

void add_vlan_tag(uint8_t* start, uint16_t vlan) {
  std::memmove(start, start + vlan_tag_bytes, ethernet::type);
  put_16(start + ethernet::type, ETHERTYPE_VLAN);
  put_16(start + ethernet::tag, vlan);
}

std::optional<MutableBytes> remove_vlan_tag(MutableBytes frame, uint16_t vlan, std::optional<uint16_t> stripped_tag) {
  constexpr size_t vlan_bits = 0x0fff;
  if (frame.size() < ethernet_header_bytes + vlan_tag_bytes) return std::nullopt;
  const bool in_frame = !stripped_tag && get_16(&frame[ethernet::type]) == ETHERTYPE_VLAN;
  const size_t tag = in_frame ? get_16(&frame[ethernet::tag]) : stripped_tag.value_or(0);
  if ((tag & vlan_bits) != vlan) return std::nullopt;
  if (!in_frame) return frame;
  std::memmove(&frame[vlan_tag_bytes], frame.data(), ethernet::type);
  return frame.subspan(vlan_tag_bytes);
}

UdpHeaders::UdpHeaders(const MacAddress& source_mac, const Address& source, const MacAddress& next_hop,
                       const Address& destination, Framing framing)
    : framing_(framing) {
  uint8_t* ip = put_ethernet_header(&pattern_[vlan_tag_bytes], source_mac, next_hop, ETHERTYPE_IP);
  if (framing.vlan != 0) add_vlan_tag(pattern_.data(), framing.vlan);
  uint8_t* datagram = put_ipv4_header(ip, ipv4_host(source), ipv4_host(destination), IPPROTO_UDP);
  put_16(datagram + udp::source, source.port);
  put_16(datagram + udp::destination, destination.port);
  sum_without_length_ = sum_of_words(ip, ipv4_header_bytes);
}

void UdpHeaders::write(uint8_t* frame, size_t payload_bytes) const {
  // Finished aside: the device may be reading this frame from an earlier send, and must never see a half-made header.
  auto headers = pattern_;
  uint8_t* ip = &headers[vlan_tag_bytes + ethernet_header_bytes];
  const size_t length = ipv4_header_bytes + udp::bytes + payload_bytes;
  put_16(ip + ipv4::length, length);
  if (!framing_.device_writes_checksum) put_16(ip + ipv4::checksum, checksum_of(sum_without_length_ + length));
  put_16(ip + ipv4_header_bytes + udp::length, udp::bytes + payload_bytes);
  if (framing_.vlan != 0) {
    put(frame, headers);
  } else {
    std::memcpy(frame, &headers[vlan_tag_bytes], udp_headers_bytes);
  }
}

void set_destination_mac(uint8_t* frame, const MacAddress& mac) { put(frame + ethernet::destination, mac); }

std::optional<MutableBytes> udp_payload(MutableBytes frame, const Address& own, bool vouched) {
  const MutableBytes datagram = ipv4_contents(frame, ipv4_host(own), IPPROTO_UDP, vouched);
  if (datagram.size() < udp::bytes) return std::nullopt;
  const size_t datagram_bytes = get_16(&datagram[udp::length]);
  if (datagram_bytes < udp::bytes || datagram_bytes > datagram.size()) return std::nullopt;
  if (get_16(&datagram[udp::destination]) != own.port) return std::nullopt;
  return datagram.subspan(udp::bytes, datagram_bytes - udp::bytes);
}

std::optional<EchoRequest> EchoRequest::parse(ByteView frame, const Ipv4Host& own) {
  const ByteView message = icmp_message(frame, own, ICMP_ECHO, 0);
  if (message.empty()) return std::nullopt;
  const EchoRequest request{.sender_mac = get<MacAddress>(&frame[ethernet::source]),
                            .sender = get<Ipv4Host>(&frame[ethernet_header_bytes + ipv4::source]),
                            .message = message};
  constexpr uint8_t first_multicast = 224;
  const bool from_one_host = (request.sender_mac[0] & 1) == 0 && request.sender[0] != 0 &&
                             request.sender[0] != IN_LOOPBACKNET && request.sender[0] < first_multicast;
  return from_one_host ? std::optional(request) : std::nullopt;
}

void EchoRequest::write_reply(uint8_t* frame, const MacAddress& own_mac, const Ipv4Host& own) const {
  uint8_t* ip = put_ethernet_header(frame, own_mac, sender_mac, ETHERTYPE_IP);
  uint8_t* reply = put_ipv4_header(ip, own, sender, IPPROTO_ICMP);
  put_16(ip + ipv4::length, ipv4_header_bytes + message.size());
  put_16(ip + ipv4::checksum, checksum_of(sum_of_words(ip, ipv4_header_bytes)));
  std::ranges::copy(message, reply);
  reply[icmp::type] = ICMP_ECHOREPLY;
  put_16(reply + icmp::checksum, 0);
  put_16(reply + icmp::checksum, checksum_of(sum_of_words(reply, message.size())));
}

std::optional<TooLarge> TooLarge::parse(ByteView frame, const Address& own) {
  const ByteView message = icmp_message(frame, ipv4_host(own), ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED);
  // It quotes the start of the datagram, and ours have no options.
  if (message.size() < icmp::bytes + ipv4_header_bytes + udp::bytes) return std::nullopt;
  const uint8_t* quoted = &message[icmp::bytes];
  if (quoted[ipv4::protocol] != IPPROTO_UDP || get<Ipv4Host>(quoted + ipv4::source) != ipv4_host(own) ||
      get_16(quoted + ipv4_header_bytes + udp::source) != own.port) {
    return std::nullopt;
  }
  return TooLarge{.router = get<Ipv4Host>(&frame[ethernet_header_bytes + ipv4::source]),
                  .destination = get<Ipv4Host>(quoted + ipv4::destination),
                  .mtu = get_16(&message[icmp::mtu])};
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
