// Injects the plan's faults, at random and on cues, and undoes each after a while.
//
// Any number of nodes may be down or cut off. Lasting harm stays within the fault budget: the voters whose disks were
// never corrupted or wiped hold a Q1 and a Q2, without the trusted ones if the site may be lost.
#pragma once

#include "tests/simulator/wiretap.hpp"
#include "tests/simulator/workload.hpp"

namespace sherd::sim {

class Nemesis {
 public:
  Nemesis(Fleet& fleet, Workload& workload, Auditor& auditor);

  void step();
  Instant deadline() const { return agenda_.empty() ? never : agenda_.begin()->first; }
  void on_cue(Cue cue, Machine& sender);
  /// Whether this datagram is one of the accepts that are being lost.
  bool swallows(HostId to, const ClearHeader& header) const;
  /// Undoes all that can be undone, and strikes no more.
  void relent();

  /// Runs just after every node, or every trusted one, has crashed.
  std::function<void()> on_disaster;

 private:
  void after(Duration delay, std::function<void()> action);
  Duration outage();
  Machine& anyone();
  Machine& victim();

  void plan_strike();
  void strike();
  void duel(Cue cue, Machine& leader);
  void crash(Machine& machine, Duration down);
  void block(const Machine& from, const Machine& to, Duration length);
  void isolate(const Machine& machine, Duration length, bool noticed);
  void split();
  void lose_accepts(Duration length);
  void fill_disks();
  bool may_damage(const Machine& machine) const;
  void corrupt(Machine& machine, Fault fault);
  void lose_site();

  Fleet& fleet_;
  Workload& workload_;
  Auditor& auditor_;
  SeededRandomness& random_;
  Network& network_;
  std::multimap<Instant, std::function<void()>> agenda_;
  bool relented_ = false;

  /// The next strike waits for this, if it comes soon enough.
  std::optional<Cue> awaited_;
  uint64_t strikes_ = 0;
  Machine* last_campaigner_ = nullptr;
  uint64_t campaigns_ = 0;
  size_t site_losses_ = 0;
  /// A recovered node that has not yet served.
  Machine* taking_over_ = nullptr;

  Instant losing_accepts_until_;
  uint64_t loss_salt_ = 0;
  uint64_t loss_percent_ = 0;
};

}  // namespace sherd::sim
