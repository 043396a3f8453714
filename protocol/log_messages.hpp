// What passes between the durable log and its two users: the dataplane writes, and the control plane reads.
#pragma once

#include <variant>
#include <vector>

#include "base/ring.hpp"
#include "protocol/chosen_ids.hpp"
#include "protocol/entry.hpp"

namespace sherd {

/// Never lower than an earlier one. It comes before any entry accepted in its ballot.
struct PromiseRecord {
  Ballot ballot;
  static auto fields(auto& self) { return std::tie(self.ballot); }
};

/// Slots up to `committed` are chosen, their latest entries are the chosen ones, and those are already durable.
/// Losing this record loses nothing that cannot be learned again, so it is persisted lazily.
struct CommitRecord {
  Slot committed;
  EntryId tip;
  static auto fields(auto& self) { return std::tie(self.committed, self.tip); }
};

/// A StoredEntry replaces any earlier one for its slot. Slots come in any order, but never at or below a commit.
using LogRecord = std::variant<PromiseRecord, StoredEntry, CommitRecord>;

struct LogWrite {
  LogId log;
  LogRecord record;
};

/// The first `writes` promises and entries pushed since start are durable. Commit records are not counted.
struct LogDurable {
  uint64_t writes = 0;
};

/// Asks for a page from `first`, no further than `last`, within limits::page_slots and limits::page_bytes. Every
/// request is answered, and its page speaks for at least `first`.
struct LogRead {
  uint64_t ticket = 0;
  LogId log;
  Slot first;
  Slot last;
};

struct LogReadResult {
  uint64_t ticket = 0;
  Page page;
};

/// One log as found at start.
struct RecoveredLog {
  Ballot promised;
  /// The committed prefix, and its tip.
  ChosenIds committed;
  EntryId tip;
  /// The latest entry of each later slot, in slot order, without its share.
  std::vector<StoredEntry> open;
};

struct LogRings {
  /// When this is full, writes wait in the dataplane. The acceptor bounds them by turning accepts away.
  Ring<LogWrite> writes{2048};
  /// Cumulative, so when this is full the log reports later.
  Ring<LogDurable> durable{16};
  /// The control plane keeps no more reads outstanding than these hold.
  Ring<LogRead> reads{16};
  Ring<LogReadResult> pages{16};
};

}  // namespace sherd
