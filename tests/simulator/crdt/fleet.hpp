// The nodes of one run. Each is only an archive and an exchange on a disk that lasts: there is no sealed log, and news
// of charters and fences is handed to them.
#pragma once

#include <deque>
#include <list>

#include "controlplane/crdt/exchange.hpp"
#include "protocol/crdt/store.hpp"
#include "tests/simulator/crdt/plan.hpp"
#include "tests/simulator/dealt/ground.hpp"

namespace sherd::crdt::simulated {

class Fleet;

/// One that is gone is fenced, or has been switched off after its removal.
struct Machine final : sim::dealt::Box {
  struct Process {
    Process(Machine& machine, Fleet& fleet);

    std::unique_ptr<ControlNetwork> control;
    Archive archive;
    Exchange exchange;
    /// Connections whose first frame is still to come.
    std::list<Line> guests;
  };

  Machine(HostId host, const sherd::Member& as, Charter listing, Randomness& random)
      : Box(host, as.name, random), member(as), listed(std::move(listing)) {}

  bool running() const override { return process != nullptr; }
  const Store* store() const { return running() ? process->exchange.store() : nullptr; }
  int64_t unix_milliseconds(Instant now) const { return clock_offset + now.time_since_epoch() / 1ms; }

  sherd::Member member;
  /// As its configuration has it.
  Charter listed;
  /// The latest that it has heard of.
  const Charter* heard = nullptr;
  std::vector<std::string> fences;
  int64_t clock_offset = 0;
  bool fenced = false;
  std::unique_ptr<Process> process;
};

class Fleet final : public sim::dealt::Ground {
 public:
  Fleet(const Plan& seed_plan, uint64_t seed, sim::Record& run_record, bool verbose);

  const Charter& latest() const { return charters.back(); }
  HostId next_id() const { return static_cast<HostId>(machines.size() + 1); }
  Machine& machine(HostId id) { return machines.at(id - 1); }
  Machine& any_machine() { return machines[random.below(machines.size())]; }
  Machine& add(const sherd::Member& member);
  bool is_member(const Machine& machine) const {
    return !machine.fenced && latest().holder_of(machine.member.folder) != nullptr;
  }

  /// Tells it of that charter, and of the fences that there are.
  void inform(Machine& machine, const Charter& charter);
  void tally(const Machine& machine);

  const Plan& plan;
  std::function<void(Machine&)> on_started;
  /// Runs after each turn of an exchange.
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

}  // namespace sherd::crdt::simulated
