// Stands in for the leader's sidecar. Its batches are slices of one stretch of random bytes, so making one costs
// nothing, and what any slot should hold can be worked out afterwards.
#pragma once

#include "base/randomness.hpp"
#include "cli/line_rate/workload.hpp"
#include "protocol/sidecar_messages.hpp"

namespace sherd::line_rate {

class BatchSource {
 public:
  BatchSource(const Workload& workload, SidecarRings& rings, Randomness& randomness);

  /// True if there were any.
  bool take_events();
  /// Proposes while fewer than `total` have been, and there is room. `slowest` is the slot that the last voter is being
  /// sent: a leader left to itself runs ahead with a quorum, and would be credited with shares that it never sent.
  bool propose(uint64_t total, Slot slowest);

  bool serving() const { return ballot_.has_value(); }
  uint64_t proposed() const { return proposed_; }
  uint64_t committed() const { return committed_; }
  /// Commits that were not of the oldest outstanding batch.
  uint64_t misplaced() const { return misplaced_; }
  /// The last that has been proposed.
  Slot last_slot() const { return slot_after(proposed_); }
  /// Empty for a slot that holds no batch.
  Bytes content_of(Slot slot) const;

 private:
  /// The leader's barrier comes first.
  Slot slot_after(uint64_t batches) const { return Slot(1 + batches * workload_.slots_per_batch()); }
  Bytes batch(uint64_t number) const;
  bool is_oldest(const Committed& commit) const;

  const Workload& workload_;
  SidecarRings& rings_;
  Bytes stock_;
  std::optional<Ballot> ballot_;
  uint64_t proposed_ = 0;
  uint64_t committed_ = 0;
  uint64_t misplaced_ = 0;
};

}  // namespace sherd::line_rate
