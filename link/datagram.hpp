// The layout of a sealed datagram: a clear header, the encrypted body, and the AEAD tag, which covers both.
// docs/wire-format.md describes it field by field.
#pragma once

#include <array>
#include <cstdint>

#include "link/aead.hpp"
#include "protocol/messages.hpp"

namespace sherd {

/// All that a filter in front of the node needs, and nothing that it could not infer from sizes and timing.
struct ClearHeader {
  uint8_t version;
  MessageKind kind;
  uint16_t log;
  uint32_t link_id;
  /// With `signal_flag`, the nonce. Fragments and signals are numbered apart, as only fragments are sent again.
  uint64_t sequence;
  uint64_t slot;
  uint32_t round;
  uint32_t epoch;
  /// SipHash-2-4 of the fields above.
  std::array<uint8_t, 8> filter_tag;
};
static_assert(sizeof(ClearHeader) == 40);

inline constexpr uint64_t signal_flag = uint64_t{1} << 63;

/// Opens the body of a fragment. A message's fragments have consecutive sequence numbers.
struct FragmentHeader {
  uint32_t message_bytes;
  uint16_t index;
  /// The size of every fragment but the last.
  uint16_t stride;
};
static_assert(sizeof(FragmentHeader) == 8);

inline constexpr size_t fragment_offset = sizeof(ClearHeader) + sizeof(FragmentHeader);
inline constexpr size_t fragment_overhead = fragment_offset + Aead::tag_bytes;

/// A multiple of the AES block, so that each fragment of a share starts on one.
constexpr size_t stride_for(size_t largest_datagram) { return (largest_datagram - fragment_overhead) / 16 * 16; }

/// How far the fragments in flight may run ahead of the oldest that is missing.
inline constexpr size_t window_fragments = 1024;

/// Opens the body of a signal: what has arrived of the other direction's fragments.
struct Receipt {
  /// All before this one.
  uint64_t next = 0;
  /// Bit i, from the low end of each byte, is fragment next + i. Empty if there is no gap.
  ByteView later;

  static auto fields(auto& self) { return std::tie(self.next, self.later); }
};

}  // namespace sherd
