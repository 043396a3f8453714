// Frames put together byte by byte from the standards, independently of the code under test.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sherd::testing {

using Frame = std::vector<uint8_t>;

inline void set_16(Frame& frame, size_t offset, size_t value) {
  frame.at(offset) = static_cast<uint8_t>(value >> 8);
  frame.at(offset + 1) = static_cast<uint8_t>(value);
}

inline void seal_ip_header(Frame& frame) {
  set_16(frame, 24, 0);
  size_t sum = 0;
  for (size_t offset = 14; offset < 14 + size_t{4} * (frame[14] & 15); offset += 2) {
    sum += frame.at(offset) * size_t{256} + frame.at(offset + 1);
  }
  set_16(frame, 24, 0xffff - (sum - 1) % 0xffff - 1);
}

/// From 198.18.0.2:1000 at 02:00:00:00:00:02 to 198.18.0.1:7400 at 02:00:00:00:00:01.
inline Frame udp_frame(const std::string& payload, size_t option_words = 0) {
  Frame frame{2,    0, 0, 0, 0, 1, 2,    0, 0,  0,  0, 2, 0x08, 0x00,                        // Ethernet
              0x45, 0, 0, 0, 0, 0, 0x40, 0, 64, 17, 0, 0, 198,  18,   0, 2, 198, 18, 0, 1};  // IPv4
  frame[14] += option_words;
  frame.resize(frame.size() + 4 * option_words, 1);
  const size_t udp = frame.size();
  frame.resize(udp + 8);
  frame.insert(frame.end(), payload.begin(), payload.end());
  set_16(frame, udp, 1000);
  set_16(frame, udp + 2, 7400);
  set_16(frame, udp + 4, frame.size() - udp);
  set_16(frame, 16, frame.size() - 14);
  seal_ip_header(frame);
  return frame;
}

/// Between the same hosts. The message's checksum is filled in.
inline Frame icmp_frame(Frame message, size_t option_words = 0) {
  size_t sum = 0;
  for (size_t offset = 0; offset < message.size(); ++offset)
    sum += message[offset] * size_t{offset % 2 == 0 ? 256U : 1U};
  set_16(message, 2, 0xffff - (sum - 1) % 0xffff - 1);
  Frame frame = udp_frame("", option_words);
  frame.resize(frame.size() - 8);
  frame.insert(frame.end(), message.begin(), message.end());
  frame[23] = 1;
  set_16(frame, 16, frame.size() - 14);
  seal_ip_header(frame);
  return frame;
}

inline Frame with_tag(Frame frame, size_t tag) {
  frame.insert(frame.begin() + 12, {0x81, 0x00, 0, 0});
  set_16(frame, 14, tag);
  return frame;
}

struct OddFrame {
  std::string name;
  Frame bytes;
};

/// Each differs in one way from a datagram for 198.18.0.1:7400, and has a right checksum.
inline std::vector<OddFrame> frames_for_others() {
  const auto with = [](size_t offset, size_t value) {
    Frame frame = udp_frame("a payload of some length");
    set_16(frame, offset, value);
    seal_ip_header(frame);
    return frame;
  };
  return {{"ARP's type", with(12, 0x0806)},
          {"IPv6's type", with(12, 0x86dd)},
          {"a VLAN tag", with_tag(udp_frame("a payload of some length"), 5)},
          {"IP version 6", with(14, 0x6500)},
          {"a header of four words", with(14, 0x4400)},
          {"a first fragment", with(20, 0x2000)},
          {"a last fragment", with(20, 0x0001)},
          {"TCP", with(22, 0x4006)},
          {"another host", with(32, 9)},
          {"another port", with(36, 7401)}};
}

}  // namespace sherd::testing
