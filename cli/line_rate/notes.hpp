// What the two ends of the harness say to each other. Notes travel through the port under test, so two hosts need no
// other connection. The leader's end asks one question at a time, and repeats it until it is answered.
//
// Notes are neither sealed nor authenticated, and the links' keys follow from the first. Only random bytes are dealt.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "cli/line_rate/tally.hpp"
#include "cli/line_rate/workload.hpp"
#include "protocol/plane_messages.hpp"

namespace sherd::line_rate {

using KeySeed = std::array<uint8_t, 32>;
using Digest = std::array<uint8_t, 16>;

/// Answered by a Reply.
struct Hello {
  std::string version;
  Shape shape;
  uint32_t largest_datagram = 0;
  bool stages = false;
  KeySeed seed{};
  static auto fields(auto& self) {
    return std::tie(self.version, self.shape, self.largest_datagram, self.stages, self.seed);
  }
};

/// Answered by a Tally, once every voter holds the slots up to here.
struct Drain {
  Slot through;
  static auto fields(auto& self) { return std::tie(self.through); }
};

/// Answered by Evidence.
struct Audit {
  static auto fields(auto& /*self*/) { return std::tie(); }
};

/// Answered by a Reply, after which the voters' end leaves its port alone.
struct Farewell {
  /// Empty if the run passed.
  std::string failure;
  static auto fields(auto& self) { return std::tie(self.failure); }
};

struct Reply {
  /// Empty if all is well.
  std::string refusal;
  static auto fields(auto& self) { return std::tie(self.refusal); }
};

/// What one voter has handed to its log.
struct Holding {
  uint64_t entries = 0;
  uint64_t share_bytes = 0;
  bool operator==(const Holding&) const = default;
  static auto fields(auto& self) { return std::tie(self.entries, self.share_bytes); }
};

struct Recombined {
  Slot slot;
  /// Of the secret. Nothing if a voter lacks its share, or two sets of t voters disagree.
  std::optional<Digest> digest;
  static auto fields(auto& self) { return std::tie(self.slot, self.digest); }
};

/// What the dataplanes threw away, and a sound run never makes them. Repeats are not among these.
struct Rejects {
  uint64_t forged = 0;
  /// Malformed, for an unknown link, or not allowed.
  uint64_t others = 0;

  void add(const LinkCounters& counters) {
    forged += counters.dropped_forged;
    others += counters.dropped_malformed + counters.dropped_unknown_link + counters.dropped_messages;
  }
  static auto fields(auto& self) { return std::tie(self.forged, self.others); }
};

/// About the whole run, its ramp included.
struct Evidence {
  std::vector<Holding> holdings;
  std::vector<Recombined> samples;
  Rejects rejects;
  static auto fields(auto& self) { return std::tie(self.holdings, self.samples, self.rejects); }
};

struct Note {
  using Body = std::variant<Hello, Reply, Farewell, Drain, Tally, Audit, Evidence>;

  /// Drawn for each run.
  uint64_t run = 0;
  /// Of the question, from 1. Its answer has the same.
  uint32_t number = 0;
  Body body;
  static auto fields(auto& self) { return std::tie(self.run, self.number, self.body); }
};

/// With texts of up to this length, every note fits the least MTU.
inline constexpr size_t most_note_text_bytes = 600;

Buffer encode_note(const Note& note);
/// Nothing for any other datagram.
std::optional<Note> decode_note(ByteView datagram);

/// A link's id names both of its ends, which is how several voters share one port.
constexpr uint32_t link_id(NodeId from, NodeId to) { return uint32_t{to.value} << 8 | from.value; }
constexpr size_t recipient_of(uint32_t link) { return link >> 8; }

/// What a control plane would have agreed with `peer` over TLS.
LinkUp link_between(NodeId self, NodeId peer, const Address& address, const Hello& hello);

}  // namespace sherd::line_rate
