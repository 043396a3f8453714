// What passes between the nodes of the partitioned log, each in one Partitioned frame of a control stream. Both ends
// start with a Greeting. No message holds a share that is not masked, or dealt afresh for its receiver.
#pragma once

#include "protocol/messages.hpp"
#include "protocol/partition/dealer_messages.hpp"
#include "protocol/partition/holder.hpp"

namespace sherd::partition {

// Elections. Nobody supports a node that has applied less than it has, so a new leader has nothing to catch up on.

struct Sounding {
  Canvass canvass;
  Slot applied;
  static auto fields(auto& self) { return std::tie(self.canvass, self.applied); }
};

struct Prepare {
  Ballot ballot;
  Slot applied;
  static auto fields(auto& self) { return std::tie(self.ballot, self.applied); }
};

struct Promise {
  Ballot ballot;
  bool founded = false;
  std::vector<Vote> votes;
  static auto fields(auto& self) { return std::tie(self.ballot, self.founded, self.votes); }
};

// From a leader.

struct Heartbeat {
  /// Asks for a Progress with everything in it.
  bool introduce = false;
  static auto fields(auto& self) { return std::tie(self.introduce); }
};

struct Accept {
  Slot slot;
  Entry entry;
  static auto fields(auto& self) { return std::tie(self.slot, self.entry); }
};

/// The slots from here on are the ballot's fast round.
struct Open {
  Slot first;
  static auto fields(auto& self) { return std::tie(self.first); }
};

/// A piece of the state, without shares, for a voter that is far behind. The last has the core.
struct Transfer {
  bool first = false;
  std::vector<Listed> records;
  std::optional<Core> core;
  static auto fields(auto& self) { return std::tie(self.first, self.records, self.core); }
};

struct Peek {
  Slot applied;
  TenantId tenant;
  DealerToken dealer{};
  Read read;
  static auto fields(auto& self) { return std::tie(self.applied, self.tenant, self.dealer, self.read); }
};

/// Come by a deposit for this entry: for a dealing by repair, and for a fold by adding.
struct Acquire {
  Entry entry;
  /// By the leader.
  Slot applied;
  static auto fields(auto& self) { return std::tie(self.entry, self.applied); }
};

/// To the t voters that are to deal their shares afresh to the next era, whose base is not yet known.
struct Reshare {
  Era era;
  std::vector<NodeId> helpers;
  static auto fields(auto& self) { return std::tie(self.era, self.helpers); }
};

using Instruction = std::variant<Heartbeat, Accept, Open, Chosen, Transfer, Peek, Acquire, Reshare>;

struct Lead {
  Ballot ballot;
  Instruction instruction;
  static auto fields(auto& self) { return std::tie(self.ballot, self.instruction); }
};

// To a leader.

struct Progress {
  Ballot ballot;
  /// It has all the votes and deposits, and not only those since the last.
  bool whole = false;
  Slot applied;
  bool hollow = false;
  std::optional<Ballot> forgot_through;
  uint64_t lacking = 0;
  std::vector<Voted> voted;
  std::vector<Held> held;
  static auto fields(auto& self) {
    return std::tie(self.ballot, self.whole, self.applied, self.hollow, self.forgot_through, self.lacking, self.voted,
                    self.held);
  }
};

/// The sender's shares of the masked values that a round opens.
struct Contribution {
  Opening opening;
  static auto fields(auto& self) { return std::tie(self.opening); }
};

struct Reshared {
  enum class Step : uint8_t { working, ready, failed };
  SeedId move;
  Step step = Step::working;
  static auto fields(auto& self) { return std::tie(self.move, self.step); }
};

using Consensus = std::variant<Sounding, Support, Prepare, Promise, Reject, Lead, Progress, Contribution, Reshared>;

// Blinded repair.

struct Wanted {
  Key key;
  Source source;
  /// Of a body. If zero, it is for that many elements.
  uint32_t bytes = 0;
  uint32_t elements = 0;
  static auto fields(auto& self) { return std::tie(self.key, self.source, self.bytes, self.elements); }
};

/// To each of t helpers, for the sender's own shares.
struct Plea {
  Id attempt{};
  std::vector<NodeId> helpers;
  std::vector<Wanted> wanted;
  static auto fields(auto& self) { return std::tie(self.attempt, self.helpers, self.wanted); }
};

/// From each helper to each later one. It is new for each plea, and is used once.
struct Pad {
  NodeId pleader;
  Id attempt{};
  std::vector<NodeId> helpers;
  std::array<uint8_t, 32> seed{};
  static auto fields(auto& self) { return std::tie(self.pleader, self.attempt, self.helpers, self.seed); }
};

/// The sender's shares, weighted for the pleader's x and masked. Where `held` is zero, noise that nothing cancels.
struct Help {
  Id attempt{};
  std::vector<uint8_t> held;
  Shares masked;
  static auto fields(auto& self) { return std::tie(self.attempt, self.held, self.masked); }
};

using Repairing = std::variant<Plea, Pad, Help>;

// Between eras. The two kinds above count only between nodes whose last Whereabouts name the same era.

/// That an era has begun never changes, so any node tells any other.
struct Whereabouts {
  std::optional<Era> era;
  /// Otherwise it would only begin a blank log there, and has recorded nothing.
  bool recorded = false;
  /// A Q2 of the era has recorded it, so earlier shares may go.
  bool settled = false;
  static auto fields(auto& self) { return std::tie(self.era, self.recorded, self.settled); }
};

/// Each second: how far the sender's own journal has got.
struct Pulse {
  Recollection sender;
  static auto fields(auto& self) { return std::tie(self.sender); }
};

/// After the greeting: the last Pulse that the sender had from the receiver.
struct Reminder {
  Recollection receiver;
  static auto fields(auto& self) { return std::tie(self.receiver); }
};

/// A helper's shares, weighted for zero and dealt afresh. The sum over the helpers is the receiver's new share.
struct Subshares {
  Era era;
  FolderId leader{};
  NodeId helper;
  uint8_t helpers = 0;
  /// From zero. A receiver that misses one takes no more part.
  uint64_t part = 0;
  std::vector<Listed> records;
  /// In the last part: the next era's first state, and how many records that has.
  std::optional<Core> core;
  uint64_t count = 0;
  static auto fields(auto& self) {
    return std::tie(self.era, self.leader, self.helper, self.helpers, self.part, self.records, self.core, self.count);
  }
};

/// The sender durably holds the next era's first state.
struct Landed {
  SeedId move;
  static auto fields(auto& self) { return std::tie(self.move); }
};

using PeerMessage = std::variant<Consensus, Repairing, Whereabouts, Pulse, Reminder, Subshares, Landed>;

}  // namespace sherd::partition
