// A set of slots, kept as runs. Votes arrive nearly in order, so there is usually one.
#pragma once

#include <algorithm>
#include <vector>

#include "protocol/identifiers.hpp"

namespace sherd {

/// Empty if last < first.
struct SlotRun {
  Slot first{1};
  Slot last{0};

  bool empty() const { return last < first; }
  bool operator==(const SlotRun&) const = default;
  static auto fields(auto& self) { return std::tie(self.first, self.last); }
};

class SlotRuns {
 public:
  void add(Slot slot) {
    auto run = std::ranges::lower_bound(runs_, slot - 1, {}, &SlotRun::last);
    if (run == runs_.end() || slot + 1 < run->first) {
      runs_.insert(run, {slot, slot});
      return;
    }
    run->first = std::min(run->first, slot);
    run->last = std::max(run->last, slot);
    if (const auto next = run + 1; next != runs_.end() && next->first == run->last + 1) {
      run->last = next->last;
      runs_.erase(next);
    }
  }

  /// Forgets the runs that end at or before `slot`.
  void forget_through(Slot slot) {
    runs_.erase(runs_.begin(), std::ranges::upper_bound(runs_, slot, {}, &SlotRun::last));
  }
  void clear() { runs_.clear(); }

  std::vector<SlotRun> highest(size_t count) const {
    return {runs_.end() - static_cast<ptrdiff_t>(std::min(count, runs_.size())), runs_.end()};
  }

 private:
  std::vector<SlotRun> runs_;
};

}  // namespace sherd
