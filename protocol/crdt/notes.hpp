// What a replica of the CRDTs writes in its journal. docs/disk-format.md describes them.
#pragma once

#include "protocol/crdt/dealer_messages.hpp"
#include "protocol/journal.hpp"
#include "protocol/partition/dealer_messages.hpp"

namespace sherd::crdt {

/// With a new actor, what the node had heard and its sessions are forgotten.
struct Born {
  Actor actor;
  /// It may have forgotten spending some of its rights.
  bool unsure = false;
  static auto fields(auto& self) { return std::tie(self.actor, self.unsure); }
};

struct Edited {
  CellKey key;
  /// Of what the cell had seen: the sum of each actor times its tick. An edit is only valid on that state, so after a
  /// lost note this keeps later ones from passing off what it had as seen.
  uint64_t before = 0;
  Edit edit;
  static auto fields(auto& self) { return std::tie(self.key, self.before, self.edit); }
};

struct Heard {
  Dot through;
  static auto fields(auto& self) { return std::tie(self.through); }
};

struct SessionKey {
  TenantId tenant;
  partition::DealerToken token{};

  auto operator<=>(const SessionKey&) const = default;
  static auto fields(auto& self) { return std::tie(self.tenant, self.token); }
};

/// In the same group as the edits that it tells of.
struct Progress {
  SessionKey session;
  uint64_t acknowledged = 0;
  uint64_t last = 0;
  /// Of the updates up to the last. With none and zero, the session begins.
  std::vector<Status> statuses;
  static auto fields(auto& self) { return std::tie(self.session, self.acknowledged, self.last, self.statuses); }
};

struct Forgotten {
  SessionKey session;
  static auto fields(auto& self) { return std::tie(self.session); }
};

/// A snapshot has the sessions, and then each cell as it is when its turn comes. They replace what the notes before had
/// made of them.
struct SnapshotBegin {
  static auto fields(auto&) { return std::tie(); }
};

struct Whole {
  CellKey key;
  Cell cell;
  static auto fields(auto& self) { return std::tie(self.key, self.cell); }
};

struct SnapshotEnd {
  static auto fields(auto&) { return std::tie(); }
};

using Note = std::variant<Born, Edited, Heard, Progress, Forgotten, SnapshotBegin, Whole, SnapshotEnd>;

}  // namespace sherd::crdt
