// What passes between a dealer and a node of a Byzantine cluster, each in one Partitioned frame, after the dealer's
// CouncilGreeting. A dealer connects to every node, and believes only what f + 1 of them say alike.
#pragma once

#include "protocol/accusation.hpp"
#include "protocol/byzantine/request.hpp"

namespace sherd::byzantine {

inline constexpr size_t dealer_frame_bytes = most_body_bytes + 16 * MiB;

// From a dealer.

/// To every node, at least twice a second. It is answered with a Bulletin, and keeps the session from expiring. A node
/// sends a session's outcomes on the connection that last named it, in this or in a Deal.
using partition::Ping;

/// To every node. Until it has its outcome, it is sent again on each new connection, and to all after a second without
/// progress. A node that has executed it answers with the Outcome again, though without a Reading.
struct Deal {
  Session session;
  uint64_t sequence = 0;
  /// An encoded Body.
  Bytes body;
  Shares shares;
  static auto fields(auto& self) { return std::tie(self.session, self.sequence, self.body, self.shares); }
};

/// To every node, for `sherd status`.
struct Complaint {
  NodeId node;
  Offence offence = Offence::wrong_share;
  static auto fields(auto& self) { return std::tie(self.node, self.offence); }
};

using FromDealer = std::variant<Ping, Deal, Complaint>;

// To a dealer.

/// Follows the greeting and each Ping.
struct Bulletin {
  View view;
  /// Whether that view has begun here.
  bool serving = false;
  Slot executed;
  /// A BareWrite would wait, or add to terms that cannot be folded: it has no link to some node, or one does not help.
  bool wants_commitments = false;
  /// It takes no request that has shares.
  bool disk_is_full = false;
  /// What keeps this node from beginning the dealer's session, if anything.
  std::string obstacle;
  static auto fields(auto& self) {
    return std::tie(self.view, self.serving, self.executed, self.wants_commitments, self.disk_is_full, self.obstacle);
  }
};

/// What came of a request. It is the same on every correct node.
struct Verdict {
  /// Which of the requests with that sequence number it was.
  Purpose purpose = Purpose::begin;
  /// One for each transaction of a write. For anything else just one: done, denied, or for a Decree that would pass
  /// limits::access_rules, out_of_memory.
  std::vector<Result> results;
  /// Of a draw that is done: its 32 bytes. Of a Decree that is not denied: the encoded Policy after it.
  Bytes value;

  bool operator==(const Verdict&) const = default;
  static auto fields(auto& self) { return std::tie(self.purpose, self.results, self.value); }
};

/// Counts from 1 in one of the lists of a Reading. Zero is none.
using Place = uint32_t;

/// An integer is the sum of two parts, each taken as the integer of least magnitude. A part that is not there is zero.
struct Amount {
  /// In Portion::elements.
  Place bare = 0;
  /// In Findings::integers and Portion::integers.
  Place committed = 0;
  static auto fields(auto& self) { return std::tie(self.bare, self.committed); }
};

/// It has a body if the record is a string that was wanted, or is veiled, and an amount if it is a wanted integer.
struct Sighting {
  Version version;
  Kind kind = Kind::absent;
  uint32_t body_bytes = 0;
  /// A body from a BareWrite, in Portion::bodies.
  Place bare = 0;
  /// A body from a Write: its key in Findings::keys and Portion::keys, and what apply_keystream() needs.
  Place key = 0;
  uint32_t offset = 0;
  Bytes ciphertext;
  Amount amount;

  static auto fields(auto& self) {
    return std::tie(self.version, self.kind, self.body_bytes, self.bare, self.key, self.offset, self.ciphertext,
                    self.amount);
  }
};

/// The part of a reading that is the same on every correct node.
struct Findings {
  /// The bodies would pass limits::dealing_bytes, or the sums limits::committed_integers, so the lists are empty.
  bool too_large = false;
  std::vector<Sighting> sightings;
  /// One for each sum. Nothing where a key is of the wrong type.
  std::vector<std::optional<Amount>> totals;
  std::vector<Commitment> keys;
  std::vector<Commitment> integers;
  static auto fields(auto& self) {
    return std::tie(self.too_large, self.sightings, self.totals, self.keys, self.integers);
  }
};

/// One node's shares of them. Each is empty if the node lacks it, which is no offence.
struct Portion {
  std::vector<Share> bodies;
  std::vector<std::optional<Element>> elements;
  std::vector<std::optional<Opening>> keys;
  std::vector<std::optional<Opening>> integers;
  static auto fields(auto& self) { return std::tie(self.bodies, self.elements, self.keys, self.integers); }
};

struct Reading {
  /// Encoded Findings.
  Bytes findings;
  Portion portion;
  static auto fields(auto& self) { return std::tie(self.findings, self.portion); }
};

/// From each node, as it executes the request. One that skips the slot by a transfer of state sends none unasked.
struct Outcome {
  Session session;
  uint64_t sequence = 0;
  /// Nothing, with sequence zero, if the session is over. None of its requests takes effect from now on, and it is not
  /// known which did before.
  std::optional<Verdict> verdict;
  /// Of a Read that is done, and only the first time. If too few come, the dealer reads again under a new number.
  std::optional<Reading> reading;
  static auto fields(auto& self) { return std::tie(self.session, self.sequence, self.verdict, self.reading); }
};

using ToDealer = std::variant<Bulletin, Outcome>;

}  // namespace sherd::byzantine
