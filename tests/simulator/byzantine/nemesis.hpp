// Brings about the faults of a plan, often on a cue from the wiretap. They strike correct nodes too, any number at
// once, but only those that count among the f lose what was durable.
#pragma once

#include "tests/simulator/byzantine/wiretap.hpp"
#include "tests/simulator/dealt/hazards.hpp"

namespace sherd::byzantine::simulated {

class Nemesis final : public sim::dealt::Hazards {
 public:
  Nemesis(Fleet& fleet, sim::dealt::Dealers& dealers);

  void on_cue(Cue cue, HostId sender);
  /// Heals everything. The liars go on.
  void relent();

 private:
  void plan_strike();
  void strike();
  void duel(HostId committer);
  void narrow();
  void exile();
  void black_out();
  void damage(Machine& machine);
  void swap_twins();

  Fleet& fleet_;
  const Plan& plan_;
  sim::dealt::Dealers& dealers_;
  std::optional<Cue> awaited_;
  uint64_t strikes_ = 0;
  Instant duel_at_;
};

}  // namespace sherd::byzantine::simulated
