// What the root says about one log.
#pragma once

#include <vector>

#include "protocol/log_messages.hpp"

namespace sherd {

/// The slots above `after` and up to `through`.
struct SlotGap {
  Slot after;
  Slot through;
  static auto fields(auto& self) { return std::tie(self.after, self.through); }
};

struct LogFacts {
  Ballot promised;
  Milestone floor;
  Milestone kept;
  /// At least the floor. Batches may hold a later one.
  Milestone committed;
  /// What the committed prefix has jumped over, in order. An entry held there may be one that lost.
  std::vector<SlotGap> jumped;

  /// `committed` must be up to date.
  void raise_floor(const FloorRecord& record);
  bool jumped_over(Slot slot) const;
  bool well_formed() const;

  static auto fields(auto& self) { return std::tie(self.promised, self.floor, self.kept, self.committed, self.jumped); }
};

}  // namespace sherd
