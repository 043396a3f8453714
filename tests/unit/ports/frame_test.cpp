#include "dataplane/dpdk/frame.hpp"

#include <catch2/catch.hpp>

#include "tests/unit/ports/frames.hpp"
#include "tests/unit/ports/traffic.hpp"

using namespace sherd;
using namespace sherd::testing;

namespace {

std::optional<std::string> payload_of(Frame frame) {
  const auto payload = udp_payload(frame, address_of("198.18.0.1:7400"));
  return payload ? std::optional(std::string(text_of(*payload))) : std::nullopt;
}

Frame cut(Frame frame, size_t size) {
  frame.resize(size);
  frame.shrink_to_fit();
  return frame;
}

}  // namespace

TEST_CASE("frame: headers are the standard's, at every size") {
  const UdpHeaders headers({2, 0, 0, 0, 0, 2}, address_of("198.18.0.2:1000"), {2, 0, 0, 0, 0, 1},
                           address_of("198.18.0.1:7400"));
  for (size_t size = 0; size <= 8972; ++size) {
    Frame written(udp_headers_bytes);
    headers.write(written.data(), size);
    REQUIRE(written == cut(udp_frame(std::string(size, 'x')), udp_headers_bytes));
  }
}

TEST_CASE("frame: the payload is found behind any options, and never in a cut frame") {
  const Frame frame = udp_frame("payload", GENERATE(0, 1, 10));
  CHECK(payload_of(frame) == "payload");
  CHECK(payload_of(cut(frame, frame.size() + 20)) == "payload");
  for (size_t size = 0; size < frame.size(); ++size) CHECK_FALSE(payload_of(cut(frame, size)));
}

TEST_CASE("frame: what is not a datagram for this port is refused") {
  for (const OddFrame& odd : frames_for_others()) {
    INFO(odd.name);
    CHECK_FALSE(payload_of(odd.bytes));
  }
}

TEST_CASE("frame: lengths that lie are refused") {
  using Lie = std::pair<size_t, size_t>;
  const auto [offset, value] = GENERATE(Lie{16, 0}, Lie{16, 27}, Lie{16, 67}, Lie{16, 69}, Lie{16, 0xffff}, Lie{38, 0},
                                        Lie{38, 7}, Lie{38, 49}, Lie{38, 0xffff}, Lie{14, 0x4f00});
  Frame frame = udp_frame(std::string(40, 'x'));
  set_16(frame, offset, value);
  seal_ip_header(frame);
  CHECK_FALSE(payload_of(frame));
}

TEST_CASE("frame: any flipped bit of the IP header is caught") {
  for (size_t bit = 0; bit < 160; ++bit) {
    Frame frame = udp_frame("payload");
    frame[14 + bit / 8] ^= 1U << bit % 8;
    CHECK_FALSE(payload_of(frame));
  }
}

TEST_CASE("frame: ARP") {
  const ArpMessage request{.sender_mac = {2, 0, 0, 0, 0, 2}, .sender = {198, 18, 0, 2}, .target = {198, 18, 0, 1}};
  const Frame standard{255, 255, 255, 255, 255, 255, 2, 0,   0,  0, 0, 2, 8, 6, 0, 1, 8, 0,   6,  4, 0,
                       1,   2,   0,   0,   0,   0,   2, 198, 18, 0, 2, 0, 0, 0, 0, 0, 0, 198, 18, 0, 1};
  Frame written(arp_frame_bytes, 0xee);

  SECTION("a request is broadcast") {
    request.write(written.data());
    CHECK(written == cut(standard, arp_frame_bytes));
    CHECK(ArpMessage::parse(standard) == request);
  }
  SECTION("a reply goes to who asked") {
    const ArpMessage reply{false, {2, 0, 0, 0, 0, 1}, request.target, request.sender_mac, request.sender};
    reply.write(written.data());
    CHECK(cut(written, 6) == Frame{2, 0, 0, 0, 0, 2});
    CHECK(ArpMessage::parse(written) == reply);
  }
  SECTION("cut and foreign messages are refused") {
    for (size_t size = 0; size < standard.size(); ++size) CHECK_FALSE(ArpMessage::parse(cut(standard, size)));
    // The frame's type, the addresses' kinds and sizes, the operation, and the sender's group bit.
    for (size_t offset = 12; offset <= 22; ++offset) {
      Frame odd = standard;
      odd[offset] ^= 0x11;
      CHECK_FALSE(ArpMessage::parse(odd));
    }
  }
}

TEST_CASE("frame: headers carry the tag, and leave the checksum to a device that writes it") {
  const Framing framing{.vlan = GENERATE(as<uint16_t>(), 0, 1, 4094), .device_writes_checksum = GENERATE(false, true)};
  const UdpHeaders headers({2, 0, 0, 0, 0, 2}, address_of("198.18.0.2:1000"), {2, 0, 0, 0, 0, 1},
                           address_of("198.18.0.1:7400"), framing);
  Frame standard = cut(udp_frame("payload"), udp_headers_bytes);
  if (framing.device_writes_checksum) set_16(standard, 24, 0);
  Frame written(headers.size());
  headers.write(written.data(), 7);
  CHECK(written == (framing.vlan == 0 ? standard : with_tag(standard, framing.vlan)));
}

TEST_CASE("frame: only the port's VLAN is let in, whoever takes the tag out") {
  const Frame bare = udp_frame("payload");
  const auto let_in = [&](Frame frame, uint16_t vlan, std::optional<uint16_t> stripped = {}) {
    const auto rest = remove_vlan_tag(frame, vlan, stripped);
    return rest && Frame(rest->begin(), rest->end()) == bare;
  };
  for (const uint16_t vlan : {0, 7, 4094}) {
    CHECK(let_in(bare, vlan) == (vlan == 0));
    for (const uint16_t tag : {0, 7, 8, 4094, 0xa000, 0xb007}) {
      CAPTURE(vlan, tag);
      CHECK(let_in(with_tag(bare, tag), vlan) == (tag % 4096 == vlan));
      CHECK(let_in(bare, vlan, tag) == (tag % 4096 == vlan));
      CHECK_FALSE(let_in(with_tag(bare, vlan), vlan, tag));
      CHECK_FALSE(let_in(with_tag(with_tag(bare, vlan), tag), vlan));
    }
  }
  for (size_t size = 0; size < 18; ++size) {
    Frame stump = cut(with_tag(bare, 7), size);
    CHECK_FALSE(remove_vlan_tag(stump, 7, {}));
  }
}

TEST_CASE("frame: a checksum that the device vouches for is not summed again") {
  Frame frame = udp_frame("payload");
  frame[24] ^= 1;
  CHECK(udp_payload(frame, address_of("198.18.0.1:7400"), true));
  CHECK_FALSE(udp_payload(frame, address_of("198.18.0.1:7400"), false));
}

TEST_CASE("frame: a ping is answered with its own contents") {
  Frame message{8, 0, 0, 0, 0x12, 0x34, 0, 9};
  message.resize(8 + GENERATE(0, 1, 56, 8971), 0xfb);
  const Frame request = icmp_frame(message, GENERATE(0, 3));
  const auto parsed = EchoRequest::parse(request, {198, 18, 0, 1});
  REQUIRE(parsed);
  Frame reply(parsed->reply_bytes(), 0xee);
  parsed->write_reply(reply.data(), {2, 0, 0, 0, 0, 1}, {198, 18, 0, 1});

  message[0] = 0;
  Frame standard = icmp_frame(message);
  std::swap(standard[5], standard[11]);
  std::swap(standard[29], standard[33]);
  CHECK(reply == standard);
  CHECK_FALSE(EchoRequest::parse(reply, {198, 18, 0, 2}));
}

TEST_CASE("frame: pings that are damaged, for another host or from no single one are ignored") {
  const Frame request = icmp_frame({8, 0, 0, 0, 0x12, 0x34, 0, 9, 'x'});
  const Ipv4Host own{198, 18, 0, 1};
  REQUIRE(EchoRequest::parse(request, own));
  for (size_t size = 0; size < request.size(); ++size) CHECK_FALSE(EchoRequest::parse(cut(request, size), own));
  using Change = std::pair<size_t, size_t>;
  for (const auto& [offset, value] : {Change{6, 0xffff}, Change{16, 27}, Change{20, 0x2000}, Change{26, 0x0012},
                                      Change{26, 0x7f00}, Change{26, 0xe000}, Change{32, 0x00ff}, Change{38, 0}}) {
    CAPTURE(offset, value);
    Frame odd = request;
    set_16(odd, offset, value);
    seal_ip_header(odd);
    CHECK_FALSE(EchoRequest::parse(odd, own));
  }
}

TEST_CASE("frame: a router's notice counts only if it quotes a datagram of this port") {
  // From 198.18.0.1:7400 to 198.19.0.5:1000, where the MTU is 1400.
  const Frame message{3, 4, 0,   0,  0, 0, 0x05, 0x78, 0x45, 0, 0x23, 0x28, 0,    0,    0x40, 0,    64, 17,
                      0, 0, 198, 18, 0, 1, 198,  19,   0,    5, 0x1c, 0xe8, 0x03, 0xe8, 0x23, 0x14, 0,  0};
  const Address own = address_of("198.18.0.1:7400");
  const auto notice = TooLarge::parse(icmp_frame(message), own);
  REQUIRE(notice);
  CHECK(notice->router == Ipv4Host{198, 18, 0, 2});
  CHECK(notice->destination == Ipv4Host{198, 19, 0, 5});
  CHECK(notice->mtu == 1400);
  for (size_t size = 4; size < message.size(); ++size)
    CHECK_FALSE(TooLarge::parse(icmp_frame(cut(message, size)), own));
  // The type, the code, and the quoted protocol, host and port.
  for (const size_t offset : {0, 1, 17, 23, 29}) {
    Frame odd = message;
    odd[offset] ^= 1;
    CHECK_FALSE(TooLarge::parse(icmp_frame(odd), own));
  }
}
