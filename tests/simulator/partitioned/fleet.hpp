// The nodes of one run. Each is only an archive and a depot on a disk that lasts: there is no sealed log, and news of
// charters and fences is handed to them.
#pragma once

#include <deque>

#include "controlplane/partition/depot.hpp"
#include "tests/simulator/dealt/ground.hpp"
#include "tests/simulator/partitioned/plan.hpp"

namespace sherd::partition::simulated {

/// One that is gone was part of a trusted site that was lost. It may run until it hears of a fence.
struct Machine final : sim::dealt::Box {
  struct Process {
    Process(Machine& machine, const Plan& plan, sim::Network& network, Randomness& random);

    std::unique_ptr<ControlNetwork> control;
    Archive archive;
    Depot depot;
    /// Connections whose first frame is still to come.
    std::list<Line> guests;
    /// The depot's counters, as far as they have been tallied.
    std::map<std::string, uint64_t> tallied;
  };

  Machine(HostId host, const Member& as, Charter listing, Randomness& random)
      : Box(host, as.name, random), member(as), listed(std::move(listing)) {}

  bool running() const override { return process != nullptr; }
  const Era* era() const { return running() ? process->depot.era() : nullptr; }
  const Holder* holder() const { return running() ? process->depot.holder() : nullptr; }
  const Replica* replica() const { return running() ? process->depot.replica() : nullptr; }
  bool sound() const { return !damaged && !gone; }

  Member member;
  /// As its configuration has it.
  Charter listed;
  /// The latest that it has heard of, which it does not forget.
  std::optional<Charter> heard;
  std::vector<std::string> fences;

  std::unique_ptr<Process> process;
};

class Fleet final : public sim::dealt::Ground {
 public:
  Fleet(const Plan& seed_plan, uint64_t seed, sim::Record& run_record, bool verbose);

  const Charter& latest() const { return charters.back(); }
  HostId next_id() const { return static_cast<HostId>(machines.size() + 1); }
  Machine& machine(HostId id) { return machines.at(id - 1); }
  Machine& machine(const Member& member) { return machine(member.folder[0]); }
  Machine& add(const Member& member, const Charter& listed);
  /// Whether its sound voters hold a Q1 and a Q2. Those that have no machine yet will have a sound one.
  bool within_budget(const Cluster& cluster);

  /// Tells it of that charter, and of the fences that there are.
  void inform(Machine& machine, const Charter& charter);
  void tally(Machine& machine);

  const Plan& plan;
  /// Runs whenever a machine may have changed.
  std::function<void(Machine&)> on_polled;
  std::deque<Machine> machines;
  /// Every one that has been activated.
  std::deque<Charter> charters;
  std::vector<std::string> fences;

 private:
  void launch(sim::dealt::Box& box) override;
  void poll(sim::dealt::Box& box) override;
  void halt(sim::dealt::Box& box) override;
  bool greet(Machine::Process& process);
};

}  // namespace sherd::partition::simulated
