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
