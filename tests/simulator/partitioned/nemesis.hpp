// Brings about the faults and the changes of epoch of a plan, often on a cue from the wiretap. Any number of nodes may
// be down for a while. What is lost for good leaves a Q1 and a Q2 in every epoch.
#pragma once

#include "tests/simulator/dealt/hazards.hpp"
#include "tests/simulator/partitioned/dealers.hpp"
#include "tests/simulator/partitioned/wiretap.hpp"

namespace sherd::partition::simulated {

class Nemesis final : public sim::dealt::Hazards {
 public:
  Nemesis(Fleet& fleet, Dealers& dealers, Ledger& ledger);

  void on_cue(Cue cue, HostId sender);
  /// Heals all that can be healed, and tells every node the news.
  void relent();

 private:
  void on_restarted(sim::dealt::Box& box) override;
  Machine& victim();
  bool within_budget();

  void plan_strike();
  void strike();
  void duel(Cue cue, HostId leader);
  void narrow();
  void damage(Machine& machine);
  void lose_site();

  Wish draw_wish();
  bool keeps_a_witness(const Cluster& next) const;
  void change_epoch();
  void spread_news();

  Fleet& fleet_;
  const Plan& plan_;
  Dealers& dealers_;
  Ledger& ledger_;
  std::optional<Cue> awaited_;
  uint64_t strikes_ = 0;
};

}  // namespace sherd::partition::simulated
