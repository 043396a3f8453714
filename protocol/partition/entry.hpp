// What fills a slot of the partitioned log. Entries are public, and stand alone: each is judged against the state at
// its own slot, and one that does not fit there is void.
#pragma once

#include <variant>

#include "protocol/charter.hpp"
#include "protocol/partition/record.hpp"

namespace sherd::partition {

/// The log's stay in one epoch. It begins blank in the epoch in which it is first used, and then moves on by itself.
struct Era {
  Charter charter;
  /// Where it came from, and by which attempt. Zero if it began here.
  Epoch from;
  SeedId move;
  /// The slot at which it stopped there.
  Slot base;

  Epoch epoch() const { return charter.epoch(); }
  bool began_blank() const { return from == Epoch{}; }
  /// Charters of one epoch may differ in their addresses.
  bool same_as(const Era& other) const { return epoch() == other.epoch() && from == other.from && move == other.move; }
  static auto fields(auto& self) { return std::tie(self.charter, self.from, self.move, self.base); }
};

struct SessionKey {
  TenantId tenant;
  Session session;

  auto operator<=>(const SessionKey&) const = default;
  static auto fields(auto& self) { return std::tie(self.tenant, self.session); }
};

/// What a deposit is for, from which the state can tell when it is no longer needed.
struct Origin {
  SessionKey owner;
  uint64_t sequence = 0;

  static Origin of_fold(uint64_t generation) { return {{}, generation}; }
  bool is_fold() const { return owner == SessionKey{}; }
  auto operator<=>(const Origin&) const = default;
  static auto fields(auto& self) { return std::tie(self.owner, self.sequence); }
};

struct NoOp {
  static auto fields(auto&) { return std::tie(); }
};

/// A leader serves once this is applied.
struct Barrier {
  Ballot ballot;
  uint64_t memory_limit = 0;
  static auto fields(auto& self) { return std::tie(self.ballot, self.memory_limit); }
};

/// If its docket has a circuit, it begins an evaluation: it locks the tags, and uses up the material.
struct Dealt {
  TenantId tenant;
  Bytes docket;
  static auto fields(auto& self) { return std::tie(self.tenant, self.docket); }
};

struct Sweep {
  std::vector<SessionKey> expired;
  Slot horizon;
  /// Drops the tombstones, which gives every absent key a new version.
  bool purges = false;
  static auto fields(auto& self) { return std::tie(self.expired, self.horizon, self.purges); }
};

/// The first `count` terms of an integer.
struct Folded {
  Key key;
  Source first;
  Source last;
  uint32_t count = 0;

  bool fits(const Record* record) const;
  static auto fields(auto& self) { return std::tie(self.key, self.first, self.last, self.count); }
};

/// Replaces terms by their sums, which each holder has worked out and deposited.
struct Fold {
  uint64_t generation = 0;
  std::vector<Folded> integers;
  static auto fields(auto& self) { return std::tie(self.generation, self.integers); }
};

struct Opening {
  Id evaluation{};
  uint32_t round = 0;
  std::vector<Element> values;
  static auto fields(auto& self) { return std::tie(self.evaluation, self.round, self.values); }
};

/// Stores an evaluation's outputs, which each holder has worked out and deposited.
struct Finish {
  Id evaluation{};
  static auto fields(auto& self) { return std::tie(self.evaluation); }
};

struct Abandon {
  Id evaluation{};
  static auto fields(auto& self) { return std::tie(self.evaluation); }
};

/// Until the Activate or the Resume for this move, whichever comes first, no record changes and none is read.
struct Stop {
  SeedId move;
  static auto fields(auto& self) { return std::tie(self.move); }
};

struct Activate {
  Era era;
  static auto fields(auto& self) { return std::tie(self.era); }
};

struct Resume {
  SeedId move;
  static auto fields(auto& self) { return std::tie(self.move); }
};

using Command = std::variant<NoOp, Barrier, Dealt, Sweep, Fold, Opening, Finish, Abandon, Stop, Activate, Resume>;

struct Entry {
  Id id{};
  Bytes encoded;

  static Entry of(const Command& command);
  /// A NoOp if it is malformed, so that every node makes the same of it.
  Command command() const;
  bool is_dealt() const { return std::holds_alternative<Dealt>(command()); }
  static auto fields(auto& self) { return std::tie(self.id, self.encoded); }
};

/// A voter's shares of an entry, held from before it is proposed until the state says that it is spent.
struct Deposit {
  Entry entry;
  Origin origin;
  Shares shares;

  /// Each is empty if the deposit has no such part.
  Share body(uint32_t offset, uint32_t bytes) const;
  std::optional<Element> element(uint32_t offset) const;
  /// Against its tenant's quota, which so bounds their number too.
  size_t bytes() const { return 16 * KiB + entry.encoded.size() + shares.bytes(); }
  static auto fields(auto& self) { return std::tie(self.entry, self.origin, self.shares); }
};

/// Nothing unless it is a well-formed dealing.
std::optional<Docket> docket_of(const Command& command);
inline Origin origin_of(TenantId tenant, const Docket& docket) { return {{tenant, docket.session}, docket.sequence}; }

struct Vote {
  Slot slot;
  Ballot ballot;
  bool fast = false;
  Entry entry;
  static auto fields(auto& self) { return std::tie(self.slot, self.ballot, self.fast, self.entry); }
};

}  // namespace sherd::partition
