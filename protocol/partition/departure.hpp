// A leader's part in moving the log to a later epoch, with no plaintext and no dealer.
//
// t helpers deal their shares afresh to the next voters while the log goes on. The leader then commits Stop, the
// helpers deal what came meanwhile, and once a new Q2 holds it all, it commits Activate. If anything stalls it commits
// Resume, and tries again later. So does a new leader that finds the log stopped.
#pragma once

#include "protocol/partition/followers.hpp"

namespace sherd::partition {

class Departure {
 public:
  Departure(Surroundings& around, Followers& followers, const Ballot& ballot)
      : around_(around), followers_(followers), move_{ballot} {}

  void on_reshared(NodeId helper, const Reshared& report, Instant now);
  void on_landed(const FolderId& voter, const SeedId& move, Instant now);

  bool under_way() const { return step_ != Step::idle; }
  /// Whether it would begin, given a classic round.
  bool is_due(Instant now) const;
  std::optional<Command> advance(Instant now, bool may_begin);

 private:
  enum class Step { idle, copying, stopping, activating, resuming };

  void begin(Instant now);
  void give_up(Instant now);
  bool helpers_are_sound(Instant now) const;

  Surroundings& around_;
  Followers& followers_;
  SeedId move_;
  Step step_ = Step::idle;
  Era era_;
  NodeSet helpers_;
  NodeSet ready_;
  NodeSet landed_;
  bool failed_ = false;
  /// Of the last headway. While idle, when to try again.
  Instant since_;
};

}  // namespace sherd::partition
