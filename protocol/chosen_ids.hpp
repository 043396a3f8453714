// Which entry was chosen in each slot of a committed prefix. An id is (slot, original ballot), and the ballot changes
// only when the leader does, so the whole history is a few runs.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "protocol/identifiers.hpp"

namespace sherd {

/// Consecutive slots whose entries were all first proposed in one ballot.
struct IdRun {
  Slot first;
  Slot last;
  Ballot origin;

  bool operator==(const IdRun&) const = default;
};

class ChosenIds {
 public:
  ChosenIds() = default;
  /// For a log whose slots up to `floor` are gone.
  explicit ChosenIds(Slot floor) : floor_(floor) {}

  /// Slots are added in order.
  void add(const EntryId& id) {
    SHERD_ASSERT(id.slot == last() + 1);
    if (!runs_.empty() && runs_.back().origin == id.origin) {
      runs_.back().last = id.slot;
    } else {
      runs_.push_back({id.slot, id.slot, id.origin});
    }
  }

  /// The part of a run from `slot` on.
  std::optional<IdRun> run_from(Slot slot) const {
    const auto run = std::ranges::lower_bound(runs_, slot, {}, &IdRun::last);
    if (run == runs_.end() || slot < run->first) return std::nullopt;
    return IdRun{slot, run->last, run->origin};
  }

  bool contains(const EntryId& id) const {
    const std::optional<IdRun> run = run_from(id.slot);
    return run && run->origin == id.origin;
  }

  /// If that is past the last slot, the next to be added follows it.
  void forget_through(Slot floor) {
    floor_ = std::max(floor_, floor);
    std::erase_if(runs_, [&](const IdRun& run) { return run.last <= floor_; });
    if (!runs_.empty()) runs_.front().first = floor_ + 1;
  }

  Slot last() const { return runs_.empty() ? floor_ : runs_.back().last; }

 private:
  Slot floor_;
  std::vector<IdRun> runs_;
};

}  // namespace sherd
