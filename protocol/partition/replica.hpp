// One voter's part in one era of the partitioned log: its holder, and the role that it plays.
//
// This is a pure state machine. It reads no clock, draws no randomness and makes no system call. Call settle() after
// each burst of events, and whenever more of the journal is durable.
#pragma once

#include "protocol/election.hpp"
#include "protocol/partition/leader.hpp"
#include "protocol/partition/reckoner.hpp"

namespace sherd::partition {

class Replica {
 public:
  /// `incarnation` is random, and new for each process start. The era and the holder must outlive it.
  Replica(const Era& era, NodeId self, const Tuning& tuning, uint64_t incarnation, Holder& holder, Post& post);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;

  void on_link(NodeId peer, bool up, Instant now);
  /// From a linked voter. False if it is not one that this voter may send.
  [[nodiscard]] bool on_message(NodeId from, Consensus message, Instant now);
  /// These two are also for this node's own reports.
  void on_reshared(NodeId helper, const Reshared& report, Instant now);
  void on_landed(const FolderId& voter, const SeedId& move, Instant now);
  void set_destination(std::optional<Destination> destination) { around_.destination = std::move(destination); }

  /// From a dealer. False if it is malformed. Otherwise `session` is set to its own, before any outcome is posted.
  [[nodiscard]] bool on_deal(TenantId tenant, Deal deal, Session& session, Instant now);
  void on_read(TenantId tenant, const DealerToken& dealer, Read read, Instant now);
  void on_ping(const SessionKey& session, Instant now);
  /// Only a leader says so, since its word comes behind the outcomes that it has sent.
  bool has_expired(const SessionKey& session) const;

  void settle(Instant now);
  Instant deadline() const;

  /// Its own ballot if it leads and serves, and otherwise zero.
  Ballot leading() const;
  /// That of the leader or the candidate that it follows or is.
  Ballot followed() const;
  bool in_fast_round() const;
  NodeSet linked() const { return around_.linked; }
  const Tallies& tallies() const { return around_.tallies; }
  /// The dealing that its leader needs it to hold, if it does not.
  const Entry* wanted_dealing() const;
  /// Those without whom a blank log cannot begin, and that it has no link to.
  NodeSet absent_founders() const;

 private:
  struct Follower {
    Ballot leader;
    Instant heard_at;
  };
  struct Candidate {
    Ballot ballot;
    Instant gives_up_at;
    Instant prepare_at;
    std::map<NodeId, Promise> promises;
  };

  NodeSet founders() const;
  bool may_campaign() const;
  bool admit(NodeId from, const Ballot& ballot, Instant now);
  void obey(Instruction instruction);
  void acquire(Entry entry);
  void receive(Transfer piece);
  void answer(const Peek& peek);
  void run_election(Instant now);
  void campaign(const Ballot& ballot, Instant now);
  void tend_candidacy(Candidate& candidate, Instant now);
  void report(Instant now);
  void send(NodeId peer, Consensus message) { around_.post.send(peer, std::move(message)); }

  Surroundings around_;
  Holder& holder_;
  uint64_t incarnation_;
  /// As the election sees it: every voter may lead.
  Cluster electorate_;
  std::deque<ToDataplane> from_election_;
  Election election_;
  Reckoner reckoner_;
  std::variant<Follower, Candidate, Leader> role_;

  // These concern the promised ballot.
  bool promise_due_ = false;
  bool report_due_ = false;
  bool whole_report_due_ = false;
  std::optional<Catalog> arriving_;
  std::optional<Deposit> wanted_;
};

}  // namespace sherd::partition
