// The arithmetic that a voter does on its own shares: its part in evaluations, the sums for folds, and its answers to
// reads. It acts only on what is applied, so nothing is opened before an evaluation's beginning is committed, and what
// it opens again after a crash is what it opened before.
#pragma once

#include "protocol/partition/peer_messages.hpp"

namespace sherd::partition {

class Reckoner {
 public:
  explicit Reckoner(Holder& holder) : holder_(holder) {}

  void want_fold(Entry entry) { fold_ = std::move(entry); }
  /// For a new leader, or a new link to one.
  void forget_what_was_sent() { contributed_.clear(); }
  /// Deposits the results that it can now work out, and gives what it owes the leader.
  std::vector<Opening> advance();

 private:
  void fold();
  std::optional<std::vector<Element>> evaluate_round(const Evaluation& evaluation) const;

  Holder& holder_;
  std::optional<Entry> fold_;
  /// For each evaluation, the last round that it has done.
  std::map<Id, size_t> contributed_;
};

/// Fills in the shares of an answer.
void look_up(const State& state, const Peek& peek, Answer& answer);

}  // namespace sherd::partition
