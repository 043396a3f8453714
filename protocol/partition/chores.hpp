// The entries that a leader proposes of its own accord: the steps of evaluations, folds, and sweeps. Each is safe at
// any slot, so a new leader just works out from the state what is due.
#pragma once

#include "protocol/partition/followers.hpp"
#include "protocol/partition/lobby.hpp"

namespace sherd::partition {

class Chores {
 public:
  Chores(Surroundings& around, const Lobby& lobby) : around_(around), lobby_(lobby) {}

  void on_contribution(NodeId from, Opening opening);
  /// Whether there is work, which a fast round has no slots for.
  bool any_due(Instant now);
  /// `may_sweep` is false while a purge would upset a move. `acquire` gets a fold that the voters are to work out.
  std::vector<Command> take_due(Instant now, bool may_sweep, std::optional<Entry>& acquire);
  /// Whether none of its sweeps is still to be applied.
  bool swept() const { return sweeping_ == Sweeping::no; }
  void on_applied(const Entry& entry);

 private:
  struct Round {
    size_t number = 0;
    Instant since = never;
    std::map<NodeId, std::vector<Element>> shares;
    bool proposed = false;
  };
  struct Folding {
    Fold fold;
    Held deposit;
    Instant since;
    bool proposed = false;
  };
  enum class Sweeping { no, due, proposed };

  Round& round_of(const Evaluation& evaluation);
  std::optional<Command> advance(const Evaluation& evaluation, Instant now);
  std::optional<Command> advance_fold(Instant now, std::optional<Entry>& acquire);
  bool fold_is_due(Instant now) const;
  void plan_sweep(Instant now);

  Surroundings& around_;
  const Lobby& lobby_;
  std::map<Id, Round> rounds_;
  std::optional<Folding> folding_;
  Instant fold_at_;
  Key last_folded_;
  Sweep sweep_;
  Sweeping sweeping_ = Sweeping::no;
  Instant plan_at_;
};

}  // namespace sherd::partition
