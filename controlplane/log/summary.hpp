// What is said about a batch in several places, so that it can still be learned which slots it held once it is damaged.
#pragma once

#include <vector>

#include "controlplane/log/sector.hpp"
#include "controlplane/log/segment.hpp"

namespace sherd {

inline constexpr size_t most_batch_records = 2048;
/// No log gets this far, so a slot from disk that does is refused, and sums of slots cannot overflow.
inline constexpr Slot greatest_slot{uint64_t{1} << 62};

/// Consecutive slots of one log whose entries were first proposed in one ballot.
struct SlotSpan {
  LogId log;
  Slot first;
  uint32_t count = 0;
  Ballot origin;

  bool operator==(const SlotSpan&) const = default;
  static auto fields(auto& self) { return std::tie(self.log, self.first, self.count, self.origin); }
};

struct Summary {
  RunId run;
  LogPosition end;
  /// Entries written in the folder's life, this batch's included. A jump shows that a batch is missing.
  uint64_t entries = 0;
  /// The batch's entries, in their order.
  std::vector<SlotSpan> spans;

  void add(LogId log, const EntryId& id);
  uint64_t own_entries() const;
  /// Whether a log could have written it.
  bool well_formed() const;

  bool operator==(const Summary&) const = default;
  static auto fields(auto& self) { return std::tie(self.run, self.end, self.entries, self.spans); }
};

}  // namespace sherd
