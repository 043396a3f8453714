// Failure detection, the pre-vote, and the choice of ballots. A pure state machine, run by the control plane.
//
// Only a trusted node that keeps a keyspace campaigns, and only once a Q1 has said that it has no leader. So a node
// that returns, or that is half connected, cannot depose a healthy one. Safety rests on none of this.
#pragma once

#include <deque>

#include "protocol/plane_messages.hpp"
#include "protocol/quorums.hpp"
#include "protocol/tuning.hpp"

namespace sherd {

class Election {
 public:
  /// `incarnation` is random, and new for each process start.
  Election(const Cluster& cluster, NodeId self, const Tuning& tuning, uint64_t incarnation,
           std::deque<ToDataplane>& out);

  /// For an epoch that has just begun: how long to leave the first campaign to nodes that can serve sooner.
  void begin_after(Duration delay) { first_delay_ = delay; }
  /// Campaigns at once, without asking. False if this node may not lead, or has no links to a Q1.
  bool take_over(Instant now);

  void on_standing(const Standing& standing) { standing_ = standing; }
  void on_link(NodeId peer, bool up) { up ? linked_.add(peer) : linked_.remove(peer); }
  void on_signal(const ElectionSignal& signal, Instant now);
  void tick(Instant now);
  Instant deadline() const;

  uint64_t campaigns() const { return campaigns_; }

 private:
  bool has_leader(Instant now) const;
  Duration turn_delay() const;
  void campaign_if_supported(Instant now);

  const Cluster& cluster_;
  const Member& self_;
  Quorums quorums_;
  const Tuning& tuning_;
  uint64_t incarnation_;
  std::deque<ToDataplane>& out_;

  Standing standing_;
  NodeSet linked_;
  bool ever_had_leader_ = false;
  std::optional<Duration> first_delay_;
  /// `never` while there is a leader.
  Instant canvass_at_ = never;
  /// Support counts only within one attempt, which lasts an election time-out.
  uint64_t attempt_;
  Instant attempt_ends_at_;
  NodeSet supporters_;
  uint32_t highest_round_ = 0;
  uint64_t campaigns_ = 0;
};

}  // namespace sherd
