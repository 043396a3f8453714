// Brings about the faults and the changes of members of a plan. There is no quorum to keep, so any node may be lost.
#pragma once

#include "tests/simulator/crdt/callers.hpp"
#include "tests/simulator/dealt/hazards.hpp"

namespace sherd::crdt::simulated {

class Nemesis final : public sim::dealt::Hazards {
 public:
  Nemesis(Fleet& fleet, Callers& callers);

  void on_spending(Machine& machine);
  /// Switches it off for good if it has been removed, and says that it has handed all over.
  void watch(Machine& machine);
  /// Ends the faults, and every node but this one.
  void leave_alone(Machine& machine);
  /// Heals all that can be healed, and tells every node the news.
  void relent();

 private:
  void on_restarted(sim::dealt::Box& box) override;
  void strike_dealer(Fault fault, Duration length) override;
  void strike();
  void thin_out();
  void damage(Machine& machine);
  void fence();
  Wish draw_wish();
  void change_members();
  void spread_news();

  Fleet& fleet_;
  const Plan& plan_;
  Callers& callers_;
};

}  // namespace sherd::crdt::simulated
