// What a node of a Byzantine cluster writes in its journal. docs/disk-format.md describes them.
#pragma once

#include "protocol/byzantine/peer_messages.hpp"
#include "protocol/journal.hpp"

namespace sherd::byzantine {

struct Deposit {
  Header header;
  Bytes body;
  /// Verified. Nothing if the body came from a peer.
  std::optional<Shares> shares;
  static auto fields(auto& self) { return std::tie(self.header, self.body, self.shares); }
};

/// It votes in no earlier view.
struct Entered {
  View view;
  static auto fields(auto& self) { return std::tie(self.view); }
};

/// It prepares nothing else for this slot in this view.
struct Accepted {
  View view;
  Slot slot;
  Batch batch;
  static auto fields(auto& self) { return std::tie(self.view, self.slot, self.batch); }
};

/// A share that was recovered once that slot was executed.
struct Mended {
  Slot after;
  SharingId sharing;
  Opening opening;
  static auto fields(auto& self) { return std::tie(self.after, self.sharing, self.opening); }
};

/// All other notes that still count are written again after this.
struct SnapshotBegin {
  static auto fields(auto&) { return std::tie(); }
};

struct SnapshotEntries {
  std::vector<Entry> entries;
  static auto fields(auto& self) { return std::tie(self.entries); }
};

struct SnapshotEnd {
  Core core;
  static auto fields(auto& self) { return std::tie(self.core); }
};

/// Accusations replace those before them.
using Note = std::variant<Deposit, Entered, Accepted, Prepared, Executed, Stable, Mended, Accusations, SnapshotBegin,
                          SnapshotEntries, SnapshotEnd>;

}  // namespace sherd::byzantine
