// The machines of one run. It polls only those that have something due, and gives each disk operation a latency, so
// that a crash finds writes under way.
#pragma once

#include <deque>

#include "tests/sim/simulation.hpp"
#include "tests/simulator/narrator.hpp"
#include "tests/simulator/plan.hpp"
#include "tests/simulator/record.hpp"

namespace sherd::sim {

struct Machine {
  Host& host;
  /// Its disk has been corrupted or wiped, so nothing is expected of it any more but that it does no harm.
  bool damaged = false;
  bool disk_stalled = false;
  /// Part of a trusted site that was lost. It is `absent` unless that site returns.
  bool superseded = false;
  bool absent = false;
  /// A recovered node whose removal has been wished for.
  bool retiring = false;

  Instant wake_at;
  Instant disk_done_at = never;
  /// It has been polled or stopped in this step.
  bool stirred = false;
  /// The first and the latest epoch that it has served.
  Epoch first_served;
  Epoch last_served;

  bool sound() const { return !damaged && !superseded; }
};

class Fleet {
 public:
  Fleet(const Plan& seed_plan, uint64_t seed, Record& run_record, bool verbose);

  Instant now() const { return simulation.clock.now(); }
  Machine& machine(HostId id) { return *by_id_.at(id); }
  /// Its kit is of the first epoch, or of the latest.
  Machine& add_recovered();
  Machine& add_newcomer(Wish& wish, size_t place, const Member& member);
  /// In the latest epoch.
  bool is_member(const Machine& machine) const;
  /// Whether the sound machines but `spared` could serve that cluster, even after the loss of the site if that may
  /// come.
  bool within_budget(const Cluster& cluster, const Machine* spared = nullptr) const;

  void start(Machine& machine);
  void crash(Machine& machine);
  /// Moves the clock to the next thing due, at most to `limit`, and polls the machines concerned.
  void step(Instant limit);

  const Plan& plan;
  Record& record;
  Simulation simulation;
  Narrator narrate;
  SeededRandomness& random = simulation.random;
  std::deque<Machine> machines;
  /// The latest that any node knows to be activated.
  Charter latest;
  /// Every cluster that is needed or may yet be: those that were wished for, since the last that is known to stand
  /// alone.
  std::vector<Cluster> possible;
  /// A kit's epoch stays needed, since a recovered node must find its way from there.
  Epoch oldest_kit{UINT32_MAX};

 private:
  Machine& adopt(Host& host);
  Instant due(const Machine& machine) const;
  void poll(Machine& machine);
  void judge_stop(Machine& machine);

  std::array<Machine*, 256> by_id_{};
};

}  // namespace sherd::sim
