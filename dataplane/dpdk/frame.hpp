// The Ethernet frames that a DPDK port writes and reads: UDP and ICMP over IPv4, and ARP. Parsing never reads past a
// frame, and takes one whose VLAN tag has been removed.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/address.hpp"
#include "base/bytes.hpp"

namespace sherd {

using MacAddress = std::array<uint8_t, 6>;
/// In network order.
using Ipv4Host = std::array<uint8_t, 4>;

inline constexpr size_t ethernet_header_bytes = 14;
inline constexpr size_t vlan_tag_bytes = 4;
/// Without options.
inline constexpr size_t ipv4_header_bytes = 20;
/// Ethernet, IPv4 without options, and UDP.
inline constexpr size_t udp_headers_bytes = 42;
/// Padded to Ethernet's least.
inline constexpr size_t arp_frame_bytes = 60;

inline Ipv4Host ipv4_host(const Address& address) {
  return {address.host[0], address.host[1], address.host[2], address.host[3]};
}

/// A locally administered address, for a virtual device that has none of its own. It is the same after a restart.
inline MacAddress mac_derived_from(const Ipv4Host& host) { return {0x02, 0x53, host[0], host[1], host[2], host[3]}; }

std::string mac_text(const MacAddress& mac);

/// What differs from port to port in the frames that it sends.
struct Framing {
  /// Zero for no tag.
  uint16_t vlan = 0;
  /// The IP checksum is left at zero, for the device to fill in.
  bool device_writes_checksum = false;

  size_t tag_bytes() const { return vlan == 0 ? 0 : vlan_tag_bytes; }
};

/// Tags the frame that starts vlan_tag_bytes after `start`. It then starts at `start`.
void add_vlan_tag(uint8_t* start, uint16_t vlan);

/// The frame with its tag taken out in place, if it belongs to `vlan`. `stripped_tag` is one that the device has
/// already taken out. A tag that only gives a priority is like none, which belongs to VLAN zero.
std::optional<MutableBytes> remove_vlan_tag(MutableBytes frame, uint16_t vlan, std::optional<uint16_t> stripped_tag);

/// The headers of datagrams from one address to another. The UDP checksum is left out, as IPv4 allows: the link's
/// tag covers every byte.
class UdpHeaders {
 public:
  UdpHeaders(const MacAddress& source_mac, const Address& source, const MacAddress& next_hop,
             const Address& destination, Framing framing = {});

  size_t size() const { return udp_headers_bytes + framing_.tag_bytes(); }
  /// Fills the first size() bytes of `frame`. The same payload size always gives the same bytes.
  void write(uint8_t* frame, size_t payload_bytes) const;

 private:
  /// Without a tag, the first vlan_tag_bytes are unused.
  std::array<uint8_t, vlan_tag_bytes + udp_headers_bytes> pattern_{};
  Framing framing_;
  uint32_t sum_without_length_;
};

void set_destination_mac(uint8_t* frame, const MacAddress& mac);

/// The payload, if `frame` is a whole, untagged and unfragmented datagram for `own`. The UDP checksum is not looked
/// at, because across veth a kernel's arrives unfinished. Nor is the IP checksum if the device has `vouched` for it.
std::optional<MutableBytes> udp_payload(MutableBytes frame, const Address& own, bool vouched = false);

/// A ping. It points into its frame.
struct EchoRequest {
  MacAddress sender_mac{};
  Ipv4Host sender{};
  /// All of the ICMP message.
  ByteView message;

  /// If `frame` is a whole and unfragmented request for `own`, from a single host.
  static std::optional<EchoRequest> parse(ByteView frame, const Ipv4Host& own);
  size_t reply_bytes() const { return ethernet_header_bytes + ipv4_header_bytes + message.size(); }
  /// Fills reply_bytes().
  void write_reply(uint8_t* frame, const MacAddress& own_mac, const Ipv4Host& own) const;
};

/// A router's word that it dropped a datagram as too large for its next hop.
struct TooLarge {
  Ipv4Host router{};
  Ipv4Host destination{};
  size_t mtu = 0;

  /// If `frame` says that of a datagram from `own`.
  static std::optional<TooLarge> parse(ByteView frame, const Address& own);
};

struct ArpMessage {
  bool is_request = true;
  MacAddress sender_mac{};
  Ipv4Host sender{};
  /// All zeroes in a request, which is broadcast.
  MacAddress target_mac{};
  Ipv4Host target{};

  static std::optional<ArpMessage> parse(ByteView frame);
  /// Fills arp_frame_bytes.
  void write(uint8_t* frame) const;

  bool operator==(const ArpMessage&) const = default;
};

}  // namespace sherd
