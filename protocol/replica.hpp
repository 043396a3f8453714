// One node's part in one log: its acceptor, its learner if it keeps a keyspace, and the role that it plays.
//
// This is a pure state machine. It takes events and appends to Effects; it reads no clock, draws no randomness and
// makes no system call. Disk completion is an event. Call settle() after each burst of events.
#pragma once

#include <optional>
#include <variant>

#include "protocol/acceptor.hpp"
#include "protocol/charter.hpp"
#include "protocol/leader.hpp"
#include "protocol/learner.hpp"

namespace sherd {

/// What a node brings into an epoch that has a seed.
struct Seeding {
  const Charter& charter;
  /// The one that stored the seed, if it has run ever since. It takes the place of the recovered log.
  std::optional<Acceptor> acceptor;
  /// The sidecar has the state that the seed gives.
  bool warm = false;
};

class Replica {
 public:
  Replica(const Cluster& cluster, NodeId self, std::string recovered_name, const Tuning& tuning, RecoveredLog recovered,
          Effects& effects);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;

  /// Before anything else.
  void begin_with(Seeding seeding);
  /// Whether the changes that the sidecar has been given add up to that seed.
  bool stopped_for(const SeedId& seed) const { return learner_.phase().stop == encode(seed); }

  /// From a member. False if the message is not one that this member may send.
  [[nodiscard]] bool on_signal(NodeId from, const Signal& signal, Instant now);
  [[nodiscard]] bool on_accept(NodeId from, Accept accept, Instant now);
  [[nodiscard]] bool on_plain(NodeId from, Plain plain, Instant now);

  void on_durable(const LogDurable& durable) { acceptor_.on_durable(durable); }
  void on_damage(const std::vector<Slot>& slots) { acceptor_.on_damage(slots); }
  void on_link(NodeId peer, bool up);
  void on_campaign(const Ballot& ballot, Instant now);
  void on_suspect(Instant heard_at);
  void on_findings(Findings findings, Instant now);
  void on_repair(Repair repair);

  /// Runs the timers, sends what has become due, and takes in the signals that this node sent to itself.
  void settle(Instant now);
  Instant deadline() const;

  /// Null unless this node leads.
  Leader* leader() { return std::get_if<Leader>(&role_); }
  Standing standing() const;
  Ballot promised() const { return acceptor_.promised(); }
  /// The longest list of fences that it knows to be committed.
  const std::vector<std::string>& fences() const;
  /// Whether a recovered node has taken over from this one, which must then do nothing more.
  bool fenced() const { return self_.trusted && is_fenced(fences(), around_.recovered_name); }

 private:
  struct Follower {
    /// Zero if it follows nobody.
    Ballot leader;
    Instant heard_at;
  };
  struct Candidate {
    Ballot ballot;
    Instant gives_up_at;
    /// Set once the ballot is durable here.
    Instant prepare_at = never;
    NodeSet promises;
    Slot committed;
  };

  bool may_propose(NodeId from, const Ballot& ballot) const;
  bool admit(const Ballot& ballot, Instant now);
  void on_commit(const Commit& commit, Instant now);
  void on_watermark(const Watermark& watermark);
  void on_promise(NodeId from, const Promise& promise, Instant now);
  void follow(const Ballot& ballot, Instant now);
  void tell_sidecar(const Ballot& serving);
  Duration candidacy() const;
  void tick(Instant now);
  void catch_up(Instant now);
  bool take_own_signals(Instant now);
  Ballot own_ballot() const;

  Quorums quorums_;
  Surroundings around_;
  const Member& self_;
  Acceptor acceptor_;
  Learner learner_;
  std::variant<Follower, Candidate, Leader> role_;
  /// Who the sidecar believes to be serving, if that is another node.
  Ballot told_sidecar_;
  Ballot served_;
  /// Each candidacy that runs out of time doubles the next, so that slow disks delay an election and do not prevent it.
  unsigned failed_candidacies_ = 0;

  /// When a follower that is behind, and has applied nothing since `stuck_at_`, turns to the voters' disks.
  Instant inquire_at_ = never;
  Slot stuck_at_;
};

}  // namespace sherd
