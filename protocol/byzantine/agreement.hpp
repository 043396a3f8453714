// PBFT's three phases, for each slot that is open.
//
// Invariants:
//  - A node prepares one batch for a slot in a view, and only once that is on its disk.
//  - It commits only in the view that it is in, and only once the 2f + 1 Prepares are on its disk. So if a batch is
//    decided, f + 1 correct nodes can prove it prepared in every later view change.
//  - It votes only within the window after its stable checkpoint.
#pragma once

#include <map>

#include "protocol/byzantine/ledger.hpp"

namespace sherd::byzantine {

class Agreement {
 public:
  Agreement(Surroundings& around, const Ledger& ledger, Replay& replay);

  View view() const { return view_; }
  /// From now on it votes in no earlier one.
  void enter(View view);

  /// Whether it could still accept a batch there, or learn one from the commits.
  bool is_open(Slot slot) const;
  /// Null unless it has accepted one in this view.
  const Digest* accepted_now(Slot slot) const;
  /// In this view, for a slot that is open. Evidence is kept for a primary that may have to repeat itself.
  void accept(Slot slot, Batch batch, std::optional<Evidence> evidence = std::nullopt);

  void take(NodeId from, const Prepare& prepare);
  void take(NodeId from, const Commit& commit);
  void take(NodeId from, const Executed& claim);

  /// Null unless it is known, for a slot that is not executed.
  const Batch* decided(Slot slot) const;
  /// The coins of a decided slot, if f + 1 nodes have told them.
  std::optional<Coins> told_coins(Slot slot, const CoinNeeds& needs) const;
  /// The batches after the last executed that are decided, or accepted in this view.
  std::vector<const Batch*> ahead() const;
  /// The first slot that it has accepted in this view and that is not decided. Zero if there is none.
  Slot first_undecided() const;
  /// Whether it has heard of a slot that is not executed, or has one that it has not committed.
  bool is_busy() const;
  /// For a view change.
  std::vector<Prepared> proofs() const;

  /// Sends again what that peer may lack.
  void repeat(NodeId peer, const Pulse& theirs) const;
  void forget_settled();
  void write_again() const;

 private:
  struct Proposal : Accepted {
    Digest digest{};
    std::optional<Evidence> evidence;
  };
  struct Claim {
    Digest batch{};
    Coins coins;
  };
  /// Of each node's votes, it keeps the one in the highest view.
  struct Round {
    std::optional<Proposal> accepted;
    std::optional<Prepared> prepared;
    std::map<NodeId, Prepare> prepares;
    std::map<NodeId, Commit> commits;
    std::map<NodeId, Claim> claims;
    std::optional<Batch> decided;
    Digest decided_digest{};

    bool is_prepared_in(View view) const { return prepared && prepared->view == view; }
  };

  bool may_vote(Slot slot) const;
  const Round* find(Slot slot) const;
  void prepare(const Proposal& proposal);
  void advance(Slot slot, Round& round);
  void decide(Round& round, const Batch& batch, const Digest& digest);
  /// False if it brings nothing new.
  template <typename Vote>
  bool is_news(NodeId from, const Vote& vote, const std::map<NodeId, Vote>& earlier);

  Surroundings& around_;
  const Ledger& ledger_;
  View view_;
  std::map<Slot, Round> rounds_;
};

}  // namespace sherd::byzantine
