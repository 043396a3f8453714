// The Ethernet frames that a DPDK port writes and reads: UDP over IPv4, and ARP. Parsing never reads past a frame.
#pragma once

#include <array>
#include <optional>

#include "base/address.hpp"
#include "base/bytes.hpp"

namespace sherd {

using MacAddress = std::array<uint8_t, 6>;
/// In network order.
using Ipv4Host = std::array<uint8_t, 4>;

inline constexpr size_t ethernet_header_bytes = 14;
/// Ethernet, IPv4 without options, and UDP.
inline constexpr size_t udp_headers_bytes = 42;
/// Padded to Ethernet's least.
inline constexpr size_t arp_frame_bytes = 60;

inline Ipv4Host ipv4_host(const Address& address) {
  return {address.host[0], address.host[1], address.host[2], address.host[3]};
}

/// A locally administered address, for a virtual device that has none of its own. It is the same after a restart.
inline MacAddress mac_derived_from(const Ipv4Host& host) { return {0x02, 0x53, host[0], host[1], host[2], host[3]}; }

/// The headers of datagrams from one address to another. The UDP checksum is left out, as IPv4 allows: the link's
/// tag covers every byte.
class UdpHeaders {
 public:
  UdpHeaders(const MacAddress& source_mac, const Address& source, const MacAddress& next_hop,
             const Address& destination);

  /// Fills the first udp_headers_bytes of `frame`. The same payload size always gives the same bytes.
  void write(uint8_t* frame, size_t payload_bytes) const;

 private:
  std::array<uint8_t, udp_headers_bytes> pattern_{};
  uint32_t sum_without_length_;
};

void set_destination_mac(uint8_t* frame, const MacAddress& mac);

/// The payload, if `frame` is a whole, untagged and unfragmented datagram for `own`. The UDP checksum is not looked
/// at, because across veth a kernel's arrives unfinished.
std::optional<MutableBytes> udp_payload(MutableBytes frame, const Address& own);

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
