// One node's part in a Byzantine store: PBFT over the requests that enough nodes have attested to. It takes messages
// and the time, and gives messages and notes. docs/byzantine-protocol.md has the rules.
//
// Nothing that a peer or a client sends can stop it, or make it keep more than a bounded amount.
#pragma once

#include "protocol/byzantine/executor.hpp"
#include "protocol/byzantine/inspection.hpp"
#include "protocol/byzantine/transfer.hpp"
#include "protocol/byzantine/watchman.hpp"

namespace sherd::byzantine {

class Replica final : public Journaled {
 public:
  /// `around` must outlive it. Throws Error if the journal does not lead to the signed state.
  Replica(Surroundings& around, Replay replay);

  /// Once the surroundings have the time, and before all else.
  void start();

  void on_link(NodeId peer, bool up);
  void on_message(NodeId from, Consensus message);

  void on_ping(const SessionKey& session);
  struct Receipt {
    bool malformed = false;
    /// If the request is wanted. Once that finds it sound, it goes to store().
    std::optional<Inspection> inspection;
  };
  Receipt on_deal(const Client& client, Deal deal);
  void store(Deposited request);
  /// A verified share.
  bool mend(SharingId id, const Opening& opening) { return ledger_.mend(id, opening); }

  /// After any of those, when the journal has news, and at the deadline. True if there may be more to do at once.
  bool settle();
  Instant deadline() const { return std::min(pulse_at_, executor_.deadline()); }

  Bulletin bulletin(const SessionKey& session) const;
  const Ledger& ledger() const { return ledger_; }
  const State& state() const { return ledger_.state(); }
  const Views& views() const { return views_; }
  const std::set<Accusation>& accusations() const { return around_.accusations; }
  uint64_t transfers() const { return transfer_.completed(); }

  bool can_checkpoint() const override { return ledger_.can_save(); }
  bool needs_checkpoint() const override { return ledger_.needs_saving(); }
  size_t weight() const override { return state().weight(); }
  void begin_checkpoint() override;
  bool continue_checkpoint(size_t bytes) override { return ledger_.continue_saving(bytes); }

 private:
  struct Peer {
    Slot executed;
    Instant reminded_at{};
  };

  void on_proposal(NodeId from, PrePrepare proposal);
  bool on_evidence(const std::vector<Attestation>& attestations);
  void on_pulse(NodeId from, const Pulse& pulse);
  bool has_room_for(const Deposited& request) const;
  bool tell_if_over(const SessionKey& session);
  void attest_stored();
  void attest(std::span<const Header> headers, NodeSet to);
  bool propose();
  void beat();
  Pulse pulse(bool stalled) const;

  Surroundings& around_;
  Ledger ledger_;
  Pool pool_;
  Tidier tidier_;
  Agreement agreement_;
  Views views_;
  Watchman watchman_;
  Executor executor_;
  Transfer transfer_;

  /// Deposits with the marks at which they are durable.
  std::map<Header, uint64_t> unattested_;
  /// The last slot that it has proposed for, and in which view.
  std::pair<View, Slot> proposed_;
  bool may_propose_ = true;

  std::map<NodeId, Peer> peers_;
  Instant pulse_at_{};
  Pulse told_;
  /// At the last heartbeat: how far it had executed, and how far a correct peer had.
  Slot was_executed_;
  Slot peers_had_executed_;
};

}  // namespace sherd::byzantine
