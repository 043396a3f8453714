// The nodes of one run. Each is only an archive and a depot on a disk that lasts: there is no sealed log, and news of
// charters and fences is handed to them.
#pragma once

#include <deque>

#include "controlplane/partition/depot.hpp"
#include "tests/sim/manual_clock.hpp"
#include "tests/simulator/narrator.hpp"
#include "tests/simulator/partitioned/plan.hpp"

namespace sherd::partition::simulated {

struct Machine {
  struct Process {
    Process(Machine& machine, const Plan& plan, sim::Network& network, Randomness& random);

    std::unique_ptr<ControlNetwork> control;
    Archive archive;
    Depot depot;
    /// Connections whose first frame is still to come.
    std::list<Line> guests;
    /// How many turns in a row it has asked for the next at once.
    size_t restless_turns = 0;
    /// The depot's counters, as far as they have been tallied.
    std::map<std::string, uint64_t> tallied;
  };

  bool running() const { return process != nullptr; }
  const Era* era() const { return running() ? process->depot.era() : nullptr; }
  const Holder* holder() const { return running() ? process->depot.holder() : nullptr; }
  const Replica* replica() const { return running() ? process->depot.replica() : nullptr; }
  bool sound() const { return !damaged && !gone; }

  HostId id = 0;
  Member member;
  /// As its configuration has it.
  Charter listed;
  sim::SimDisk disk;
  /// The latest that it has heard of, which it does not forget.
  std::optional<Charter> heard;
  std::vector<std::string> fences;

  std::unique_ptr<Process> process;
  uint64_t starts = 0;
  bool paused = false;
  bool disk_stalled = false;
  /// It counts toward no quorum from then on, and may refuse to start. If it does run, it must be repaired.
  bool damaged = false;
  /// Part of a trusted site that was lost. It may run until it hears of a fence, but does not start again.
  bool gone = false;
  Instant wake_at;
  Instant disk_done_at = never;
};

class Fleet {
 public:
  /// Those of dealers are from here on.
  static constexpr HostId first_dealer = 100;

  Fleet(const Plan& seed_plan, uint64_t seed, sim::Record& run_record, bool verbose);

  Instant now() const { return clock.now(); }
  const Charter& latest() const { return charters.back(); }
  HostId next_id() const { return static_cast<HostId>(machines.size() + 1); }
  Machine& machine(HostId id) { return machines.at(id - 1); }
  Machine& machine(const Member& member) { return machine(member.folder[0]); }
  Machine& add(const Member& member, const Charter& listed);
  /// Whether its sound voters hold a Q1 and a Q2. Those that have no machine yet will have a sound one.
  bool within_budget(const Cluster& cluster);

  void start(Machine& machine);
  void crash(Machine& machine);
  /// Tells it of that charter, and of the fences that there are.
  void inform(Machine& machine, const Charter& charter);
  /// Moves the clock to the next thing due, at most to `limit`, and polls the machines concerned.
  void step(Instant limit);
  void tally(Machine& machine);

  const Plan& plan;
  sim::Record& record;
  sim::ManualClock clock;
  SeededRandomness random;
  sim::Network network{clock, random};
  sim::Narrator narrate;
  /// Runs whenever a machine may have changed.
  std::function<void(Machine&)> on_polled;
  std::deque<Machine> machines;
  /// Every one that has been activated.
  std::deque<Charter> charters;
  std::vector<std::string> fences;
  /// By host. Each start of a dealer is on a new one.
  std::map<HostId, TenantId> live_dealers;

 private:
  Duration delay(HostId from, HostId to);
  Instant due(const Machine& machine) const;
  void poll(Machine& machine);
  bool greet(Machine::Process& process);
  void judge_stop(Machine& machine, std::string_view reason);

  uint64_t distances_;
};

}  // namespace sherd::partition::simulated
