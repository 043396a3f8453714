// The messages of Oblivious Paxos, which travel as sealed datagrams.
//
// Accept and Plain carry an entry's body, and the link delivers them reliably, in any order. All the others are
// signals: small, sent once, and safe to lose or repeat, because each states where its sender stands.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "base/codec.hpp"
#include "protocol/entry.hpp"
#include "protocol/slot_runs.hpp"

namespace sherd {

/// In a datagram's clear header.
enum class MessageKind : uint8_t {
  /// Only the link's own acknowledgement.
  none = 0,
  canvass = 1,
  support = 2,
  prepare = 3,
  promise = 4,
  commit = 5,
  accepted = 6,
  reject = 7,
  accept = 16,
  plain = 17,
  /// See protocol/ferry_messages.hpp.
  freight = 18,
};

/// The pre-vote: would you follow me? It changes nothing at the voter.
struct Canvass {
  uint64_t attempt = 0;
  static auto fields(auto& self) { return std::tie(self.attempt); }
};

struct Support {
  uint64_t attempt = 0;
  bool granted = false;
  Ballot promised;
  static auto fields(auto& self) { return std::tie(self.attempt, self.granted, self.promised); }
};

struct Prepare {
  Ballot ballot;
  static auto fields(auto& self) { return std::tie(self.ballot); }
};

/// Sent once the promise is durable. What the voter holds in each slot follows in Pages, as the proposer asks.
struct Promise {
  Ballot ballot;
  Slot committed;
  static auto fields(auto& self) { return std::tie(self.ballot, self.committed); }
};

/// What a leader has seen chosen.
struct Watermark {
  Ballot ballot;
  Slot through;

  /// A watermark names no ids, so it speaks only for entries that this very ballot proposed. An entry from another
  /// ballot may be one that lost its slot.
  bool covers(const Ballot& proposed_in, Slot slot) const { return proposed_in == ballot && slot <= through; }

  auto operator<=>(const Watermark&) const = default;
  static auto fields(auto& self) { return std::tie(self.ballot, self.through); }
};

/// The leader's heartbeat, and its question "have you promised anything higher?". Answered by Accepted or Reject.
struct Commit {
  Watermark watermark;
  /// The newest read ticket at the time of sending.
  uint64_t ticket = 0;
  bool serving = false;
  static auto fields(auto& self) { return std::tie(self.watermark, self.ticket, self.serving); }
};

/// Cumulative: each one repeats the votes that may still matter.
struct Accepted {
  Ballot ballot;
  /// The newest ticket seen while nothing higher was promised.
  uint64_t ticket = 0;
  Slot committed;
  /// Slots durably accepted in this ballot.
  std::vector<SlotRun> votes;
  /// The first slots under the watermark whose chosen entries it lacks, or else the first that are damaged.
  SlotRun missing;
  /// Its disk has writes under way, so more votes are to come.
  bool writing = false;
  /// Its log is down to its reserve.
  bool short_of_space = false;
  /// It can vote in no slot up to here.
  Slot floor;
  static auto fields(auto& self) {
    return std::tie(self.ballot, self.ticket, self.committed, self.votes, self.missing, self.writing,
                    self.short_of_space, self.floor);
  }
};

struct Reject {
  Ballot promised;
  static auto fields(auto& self) { return std::tie(self.promised); }
};

/// In the order of MessageKind.
using Signal = std::variant<Canvass, Support, Prepare, Promise, Commit, Accepted, Reject>;

/// What Accept and Plain start with. The body follows at the next multiple of 16 bytes.
struct Proposal {
  /// Its ballot is the one in which the entry is proposed.
  Watermark watermark;
  EntryHeader header;

  const Ballot& ballot() const { return watermark.ballot; }
  static auto fields(auto& self) { return std::tie(self.watermark, self.header); }
};

struct Accept {
  Proposal proposal;
  Share share;
};

/// Keeps a trusted follower's keyspace warm. It is never written to disk.
struct Plain {
  Proposal proposal;
  Plaintext secret;
};

/// What a datagram's clear header says about its message, for a filter in front of the node.
struct Label {
  MessageKind kind = MessageKind::none;
  LogId log;
  Epoch epoch;
  uint32_t round = 0;
  /// The slot proposed, the highest voted for, or the watermark.
  Slot slot;
};

Label label_of(const Signal& signal, LogId log, Epoch epoch);
Label label_of(MessageKind kind, const Proposal& proposal, LogId log, Epoch epoch);

/// Padded, so that the body starts on an AES block.
Buffer encode_proposal(const Proposal& proposal);
std::optional<Accept> decode_accept(const Bytes& message, unsigned threshold);
std::optional<Plain> decode_plain(const Bytes& message);

}  // namespace sherd
