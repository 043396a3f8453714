// One ballot's leadership, from a Q1 of promises until it is deposed.
//
// It first learns the committed prefix, then settles every later slot by the recovery rule, filling holes with
// no-ops, and then commits a barrier. Only after that does it serve.
#pragma once

#include <array>
#include <optional>

#include "protocol/learner.hpp"
#include "protocol/pipeline.hpp"
#include "protocol/tuning.hpp"

namespace sherd {

/// What a node's roles have in common.
struct Surroundings {
  const Cluster& cluster;
  const Quorums& quorums;
  const Tuning& tuning;
  NodeId self;
  /// In the recovery seat, this node's name. Otherwise the last fence when it joined, if there was one.
  std::string recovered_name;
  Effects& effects;
  NodeSet linked;
  /// Every slot up to here was chosen before the epoch began.
  Slot seed_end;
};

class Leader {
 public:
  /// `committed` is the longest committed prefix among the promises.
  Leader(Surroundings& around, Learner& learner, Ballot ballot, Slot committed, Instant now);

  const Ballot& ballot() const { return ballot_; }
  Watermark watermark() const { return {ballot_, pipeline_.committed()}; }
  NodeSet answering() const { return answering_; }
  bool serving() const { return barrier_ && pipeline_.committed() >= *barrier_ && !found_activated_; }

  bool has_room() const { return serving() && pipeline_.has_room(); }
  /// Takes the entry's kind, scheme and body, and gives it its id and prev.
  void propose(DealtEntry entry);
  /// The entries proposed in between are a snapshot. Its manifest can take effect only if all of them have.
  void begin_snapshot() { snapshot_base_ = proposed_; }
  void end_snapshot();
  /// STOP is committed before anything concludes it.
  bool may_decree() const { return !phase_.stopped() || learner_.phase().stop == phase_.stop; }
  void confirm(uint64_t ticket);
  bool confirming() const { return confirmed_ticket_ < ticket_; }
  std::optional<DealOrder> next_order(const Capacity& capacity, Instant now) {
    return pipeline_.next_order(capacity, now);
  }

  void on_link(NodeId node, bool up);
  void on_accepted(NodeId from, const Accepted& accepted, Instant now);
  void on_findings(Findings findings, Instant now);

  /// False once a Q2 has been silent for an election time-out, or it is stuck re-proposing compacted slots.
  bool can_go_on(Instant now);
  void tick(Instant now);
  Instant deadline() const;

 private:
  struct Follower {
    Instant heard_at;
    uint64_t ticket = 0;
    Slot repairing_from;
    Instant repair_again_at;
  };

  Slot next_to_recover() const { return proposing_ ? pipeline_.next_slot() : learner_.applied() + 1; }
  void recover(Finding finding);
  void propose_barrier();
  void append(DealtEntry entry);
  void count_confirmations(uint64_t ticket, Instant now);
  void repair(NodeId voter, const Accepted& accepted, Instant now);
  void tell_of_space();
  void send_commit(NodeSet recipients);
  Instant next_heartbeat() const;

  Surroundings& around_;
  Learner& learner_;
  Ballot ballot_;
  Pipeline pipeline_;
  std::array<Follower, limits::highest_node_id + 1> followers_;

  Slot reported_committed_;
  Instant inquire_at_;
  /// From its first proposal on, this ballot's watermark moves by its own votes alone. Moving it over an entry that
  /// was merely learned would tell voters that whatever this ballot proposed in that slot was chosen.
  bool proposing_ = false;
  /// The log as it will be once everything proposed is committed.
  Milestone proposed_;
  Phase phase_;
  /// An earlier leader ended the epoch. This one only commits that.
  bool found_activated_ = false;
  std::optional<Milestone> snapshot_base_;
  Slot highest_floor_;
  bool short_of_space_ = false;
  std::optional<Slot> barrier_;

  uint64_t ticket_ = 0;
  uint64_t confirmed_ticket_ = 0;
  Spares confirmers_;
  /// The newest ticket that the quick voters were sent, and that everyone was.
  uint64_t asked_ticket_ = 0;
  uint64_t announced_ticket_ = 0;
  /// What followers last heard of the watermark, and when it last moved.
  Slot announced_;
  Instant committed_at_;
  NodeSet answering_ = around_.cluster.everyone();
  Instant heartbeat_at_;
  bool heartbeat_due_ = true;
};

}  // namespace sherd
