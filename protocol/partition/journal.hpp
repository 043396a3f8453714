// What a voter writes down about the partitioned log, in the order in which it happened. A crash loses only a tail.
//
// A checkpoint is the state as of its beginning, written in pieces among later notes. Once it has ended, nothing before
// its beginning is needed.
#pragma once

#include "protocol/partition/state.hpp"

namespace sherd::partition {

/// The entry has no encoding if the vote for this slot was for it.
struct Chosen {
  Slot slot;
  Entry entry;
  static auto fields(auto& self) { return std::tie(self.slot, self.entry); }
};

/// A share that came after its record: that of the body, or else that of a term.
struct Mended {
  Key key;
  Source source;
  Share body;
  Element element;
  static auto fields(auto& self) { return std::tie(self.key, self.source, self.body, self.element); }
};

struct CheckpointBegin {
  static auto fields(auto&) { return std::tie(); }
};

/// A later record of a key replaces an earlier one.
struct CheckpointRecords {
  std::vector<Listed> records;
  static auto fields(auto& self) { return std::tie(self.records); }
};

struct CheckpointEnd {
  Core core;
  static auto fields(auto& self) { return std::tie(self.core); }
};

using Note = std::variant<Deposit, Vote, Chosen, Mended, CheckpointBegin, CheckpointRecords, CheckpointEnd>;

/// Notes on their way to the disk. Each gets a mark, and is durable once `durable` has reached that.
struct Journal {
  enum class Haste : bool { lazy, urgent };

  uint64_t write(const Note& note, Haste haste);
  uint64_t promise(const Ballot& ballot);
  size_t backlog() const { return notes.size() + bytes_under_way; }

  // Taken away by whoever stores them. The promise goes first.
  std::optional<Ballot> promised;
  Buffer notes;
  bool urgent = false;

  uint64_t written = 0;
  uint64_t durable = 0;
  size_t bytes_under_way = 0;
  bool short_of_space = false;
};

}  // namespace sherd::partition
