// What a voter writes down about the partitioned log.
#pragma once

#include "protocol/journal.hpp"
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

}  // namespace sherd::partition
