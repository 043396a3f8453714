// A leader's entries in flight: who has been sent each, who has voted, and how far the log is committed.
//
// A committed entry is kept until every linked voter has it, so that a voter a little behind is served from memory.
// That tail is bounded; whoever falls behind it is repaired from other voters' disks.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "protocol/effects.hpp"
#include "protocol/quorums.hpp"
#include "protocol/spares.hpp"

namespace sherd {

/// An entry to deal now, to all of these in one pass.
struct DealOrder {
  Watermark watermark;
  DealtEntry entry;
  NodeSet recipients;
};

/// What the links can take.
struct Capacity {
  NodeSet ready;
  /// Everything sent to these has arrived.
  NodeSet drained;
};

class Pipeline {
 public:
  Pipeline(const Cluster& cluster, const Quorums& quorums, Ballot ballot, NodeSet linked, Duration spare_interval);

  /// Before the first append: the log is already committed this far.
  void start_after(Slot committed);
  void append(DealtEntry entry);
  bool has_room() const;

  void on_link(NodeId node, bool up);
  /// Counts the votes, and returns the entries that they commit, in order.
  std::vector<DealtEntry> on_accepted(NodeId voter, const Accepted& accepted, Instant now);
  std::optional<DealOrder> next_order(const Capacity& capacity, Instant now);
  Instant deadline() const { return spares_.deadline(); }

  /// Whether a commit needs a voter that is down to its reserve.
  bool short_of_space() const { return !(linked_ & full_).empty() && !quorums_.is_q2(linked_ - full_); }
  Slot committed() const { return committed_; }
  Slot first_held() const { return first_; }
  Slot next_slot() const { return first_ + entries_.size(); }

 private:
  struct InFlight {
    DealtEntry entry;
    /// The bytes of all entries before it.
    uint64_t offset = 0;
    NodeSet votes;
  };
  struct Progress {
    NodeId node;
    bool votes = false;
    /// It needs nothing up to here, and has been sent what it needs before `next`.
    Slot settled;
    Slot next;
    Slot committed;
    bool writing = false;
    Instant active_at;
  };

  InFlight& at(Slot slot) { return entries_[slot - first_]; }
  uint64_t offset_of(Slot slot) const { return slot < next_slot() ? entries_[slot - first_].offset : end_offset_; }
  Progress* progress_of(NodeId node);
  bool needs(const Progress& progress, Slot slot);
  void settle(Progress& progress);
  bool may_send(const Progress& progress) const;
  void trim();

  const Quorums& quorums_;
  Ballot ballot_;
  NodeSet linked_;
  /// Voters that are down to their reserve.
  NodeSet full_;
  Spares spares_;
  std::vector<Progress> progress_;
  std::deque<InFlight> entries_;
  Slot first_{1};
  Slot committed_;
  uint64_t end_offset_ = 0;
};

}  // namespace sherd
