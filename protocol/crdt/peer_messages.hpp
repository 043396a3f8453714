// What passes between two replicas of the CRDTs. Nothing in it asks for an answer.
#pragma once

#include <variant>

#include "protocol/crdt/cell.hpp"

namespace sherd::crdt {

/// First on each connection, and then at least once a second.
struct Report {
  Actor actor;
  /// The updates that the sender has on its disk, with none missing.
  Horizon heard;
  /// For each origin, how many Deltas the sender has had. While that rises, somebody is bringing it up to date.
  Horizon arrivals;
  /// It has sent the receiver all that it had when this connection began.
  bool owes_nothing = false;
  static auto fields(auto& self) { return std::tie(self.actor, self.heard, self.arrivals, self.owes_nothing); }
};

struct KeyedDelta {
  CellKey key;
  Delta delta;
  static auto fields(auto& self) { return std::tie(self.key, self.delta); }
};

/// Cells that one actor has changed. They are relative to what the receiver has reported, and has been sent before on
/// this connection.
struct Deltas {
  Actor origin;
  std::vector<KeyedDelta> cells;
  /// With these, the receiver has all of that actor's updates up to here.
  uint64_t through = 0;
  static auto fields(auto& self) { return std::tie(self.origin, self.cells, self.through); }
};

using PeerMessage = std::variant<Report, Deltas>;

/// Stands in a PeerGreeting for the cluster's id, which tells these connections from those of the partitioned log.
ClusterId mesh_id_of(const ClusterId& cluster);

}  // namespace sherd::crdt
