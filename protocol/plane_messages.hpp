// What passes between the control plane and the dataplane. They share nothing else.
#pragma once

#include <array>
#include <cstring>
#include <memory>
#include <variant>
#include <vector>

#include "base/clock.hpp"
#include "base/ring.hpp"
#include "protocol/chosen_ids.hpp"
#include "protocol/control_messages.hpp"
#include "protocol/messages.hpp"
#include "sharing/dealing.hpp"

namespace sherd {

/// One direction of a datagram link.
struct LinkKeys {
  uint32_t link_id = 0;
  std::array<uint8_t, 32> seal{};
  /// Keys the SipHash in the clear header. A filter may hold it, as it opens nothing.
  std::array<uint8_t, 16> filter{};
};

/// Replaces any earlier link to the peer, with all that was in flight on it.
struct LinkUp {
  NodeId peer;
  Address address;
  size_t largest_datagram = 0;
  LinkKeys outgoing;
  LinkKeys incoming;

  /// It is copied on its way, and a ring's cell would keep the keys for good.
  ~LinkUp() {
    explicit_bzero(&outgoing, sizeof outgoing);
    explicit_bzero(&incoming, sizeof incoming);
  }
};

struct LinkDown {
  NodeId peer;
};

/// The link's keys are due for replacement.
struct LinkWorn {
  NodeId peer;
};

/// A pre-vote message, to or from `peer`. The control plane runs elections, but over the data path, because that is
/// the path that a leader needs.
struct ElectionSignal {
  NodeId peer;
  Signal signal;
};

/// Run phase 1. No other node hears of the ballot before it is durable here.
struct Campaign {
  Ballot ballot;
};

/// The leader last heard at this time has been silent for too long.
struct Suspect {
  Instant heard_at;
};

/// Asks what the slots from `first` on hold. Answered by one Findings.
struct Inquiry {
  /// The ballot to recover in. With a zero ballot, only slots known to be chosen are found.
  Ballot ballot;
  Slot first;
  /// Ask every voter at once, where otherwise t would be tried first.
  bool urgent = false;
};

enum class Verdict : uint8_t {
  /// The pages at hand do not settle it.
  undecided,
  /// A voter knows this entry to be chosen.
  chosen,
  /// It may have been chosen, so it must be proposed again, with the same id, header and polynomial.
  adopt,
  /// Nothing was chosen here.
  free,
  /// Nothing was chosen here or in any later slot.
  end,
};

/// An entry with all that is needed to apply it and to write any voter's share.
struct DealtEntry {
  EntryHeader header;
  Plaintext secret;
  /// Null if there is no secret.
  std::shared_ptr<const Dealing> dealing;
};

struct Finding {
  Verdict verdict = Verdict::undecided;
  /// If chosen or adopted.
  DealtEntry entry;
};

struct Findings {
  Inquiry inquiry;
  /// For consecutive slots from the inquiry's first. Empty if nothing could be settled.
  std::vector<Finding> slots;
  /// If not zero, the slots asked for are compacted: start over from here.
  Milestone floor;
};

/// Give `voter` its own shares of these chosen entries, or of as many of the first as fit a page.
struct Regenerate {
  NodeId voter;
  IdRun entries;
};

/// Tell `voter`, which has fallen behind a snapshot, to go on from its base.
struct FastForward {
  NodeId voter;
  Milestone floor;
};

/// Other people's mistakes, and the network's.
struct LinkCounters {
  uint64_t sent = 0;
  uint64_t received = 0;
  uint64_t retransmitted = 0;
  uint64_t dropped_malformed = 0;
  uint64_t dropped_unknown_link = 0;
  uint64_t dropped_forged = 0;
  uint64_t dropped_replayed = 0;
  /// Well sealed, but not something that this peer may send, or that can be decoded.
  uint64_t dropped_messages = 0;

  bool operator==(const LinkCounters&) const = default;
};

/// Where the dataplane stands. Sent at once when the first group changes, and otherwise a few times a heartbeat.
struct Standing {
  Role role = Role::follower;
  /// The leader or candidate that it follows, or its own ballot; zero if there is none.
  Ballot leader;
  Ballot promised;
  std::vector<std::string> fences;
  /// The highest ballot that it has known to serve.
  Ballot served;
  /// On a leader: the voters whose datagrams it has heard within the election time-out.
  NodeSet answering;
  /// The next epoch's encoded Charter, once this node has applied ACTIVATE.
  Bytes activation;

  Instant heard_at;
  uint64_t progress = 0;
  bool short_of_space = false;
  /// Committed slots whose records are damaged and not yet repaired.
  size_t damaged = 0;
  Slot floor;
  Slot committed;
  Slot applied;
  LinkCounters counters;

  bool operator==(const Standing&) const = default;
};

using ToDataplane = std::variant<LinkUp, LinkDown, ElectionSignal, Campaign, Suspect, Findings, Repair>;
using ToControlPlane = std::variant<Standing, LinkWorn, ElectionSignal, Inquiry, Regenerate, FastForward>;

struct PlaneRings {
  /// When this is full, the control plane keeps its messages and reads no more from its peers.
  Ring<ToDataplane> to_dataplane{16};
  /// When this is full, the dataplane drops the message; each kind is repeated for as long as it matters.
  Ring<ToControlPlane> to_control_plane{256};
};

}  // namespace sherd
