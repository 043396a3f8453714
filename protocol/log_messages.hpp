// What passes between the durable log and its two users: the dataplane writes, and the control plane reads.
#pragma once

#include <optional>
#include <string>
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

/// Slots above the floor and up to here are chosen, their latest entries are the chosen ones, and those are already
/// durable. Losing this record loses nothing that cannot be learned again, so it is persisted lazily.
struct CommitRecord {
  Milestone committed;
  static auto fields(auto& self) { return std::tie(self.committed); }
};

/// A snapshot that starts after `floor` is committed. Never lower than an earlier one. It is durable before any record
/// that follows it can be found on disk. A committed prefix that is behind it jumps to it.
struct FloorRecord {
  Milestone floor;
  /// The slots up to the floor can go: this node has its own sound shares of the whole snapshot, or has no room for
  /// them otherwise. If not, they are kept for now, since they may be all that a salvage would have.
  bool drop_earlier = false;
};

/// A StoredEntry replaces any earlier one for its slot. Slots come in any order, but never at or below the floor, and
/// at or below a commit only to replace a damaged record with the same entry.
using LogRecord = std::variant<PromiseRecord, StoredEntry, CommitRecord, FloorRecord>;

struct LogWrite {
  LogId log;
  LogRecord record;
};

/// Sent whenever any of it changes.
struct LogDurable {
  /// This many of the records pushed since start are durable. Commit records are not counted.
  uint64_t writes = 0;
  /// Rises with what the folder durably holds, across restarts too. An older copy of the folder has a lower one.
  uint64_t progress = 0;
  /// Set while the disk has no space for the log to grow: the bytes still in reserve after those writes.
  std::optional<size_t> reserve_bytes;

  bool operator==(const LogDurable&) const = default;
};

/// The latest records of these slots, all above the floor, were found damaged. Pages list them as unknown until they
/// are written again.
struct LogDamage {
  LogId log;
  std::vector<Slot> slots;
};

/// Peers remember more of this folder than it holds. The log records that for good, and stops the node.
struct Condemnation {
  std::string reason;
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
  Milestone floor;
  /// Where the slots that are still on disk begin: the last floor whose snapshot was held.
  Milestone kept;
  /// The committed prefix, at least as far as the floor, and the ids of its slots above the floor.
  Milestone committed;
  ChosenIds ids;
  /// Committed slots above the floor whose records are damaged.
  std::vector<Slot> damaged;
  /// The latest entry of each later slot, in slot order, without its share. A damaged one is left out.
  std::vector<StoredEntry> open;
  /// As in LogDurable, before this start wrote anything.
  uint64_t progress = 0;
};

struct LogRings {
  /// When this is full, writes wait in the dataplane. The acceptor bounds them by turning accepts away.
  Ring<LogWrite> writes{2048};
  /// Cumulative, so when this is full the log reports later.
  Ring<LogDurable> durable{16};
  /// When this is full the log reports later.
  Ring<LogDamage> damage{16};
  Ring<Condemnation> condemnations{1};
  /// The control plane keeps no more reads outstanding than these hold.
  Ring<LogRead> reads{16};
  Ring<LogReadResult> pages{16};
};

}  // namespace sherd
