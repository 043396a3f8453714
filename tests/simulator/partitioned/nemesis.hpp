// Brings about the faults and the changes of epoch of a plan, often on a cue from the wiretap. Any number of nodes may
// be down for a while. What is lost for good leaves a Q1 and a Q2 in every epoch.
#pragma once

#include "tests/simulator/partitioned/dealers.hpp"
#include "tests/simulator/partitioned/wiretap.hpp"

namespace sherd::partition::simulated {

class Nemesis {
 public:
  Nemesis(Fleet& fleet, Dealers& dealers, Ledger& ledger);

  void on_cue(Cue cue, HostId sender);
  void step();
  Instant deadline() const { return agenda_.empty() ? never : agenda_.begin()->first; }
  /// Heals all that can be healed, and tells every node the news.
  void relent();

 private:
  void after(Duration delay, std::function<void()> action) { agenda_.emplace(fleet_.now() + delay, std::move(action)); }
  Duration outage() { return up_to(random_, pick<Duration>(random_, {5ms, 50ms, 150ms, 400ms})); }
  Duration round_trip() const { return plan_.disk_latency + 2 * plan_.delay; }
  Machine& victim();
  std::vector<HostId> everyone() const;
  bool within_budget();

  void plan_strike();
  void strike();
  void strike_dealer(Fault fault, Duration length);
  void duel(Cue cue, HostId leader);
  void narrow();
  void crash(Machine& machine, Duration down);
  void separate(HostId one, HostId other, Duration length, bool noticed);
  void isolate(HostId host, Duration length, bool noticed);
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
  SeededRandomness& random_;
  std::multimap<Instant, std::function<void()>> agenda_;
  std::optional<Cue> awaited_;
  /// Who gave the cue for the next strike.
  HostId cued_by_ = 0;
  uint64_t strikes_ = 0;
  bool relented_ = false;
};

}  // namespace sherd::partition::simulated
