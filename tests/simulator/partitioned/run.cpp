// One seed of the partitioned log: load and faults, then healing, then the checks that need the whole story.
#include "tests/simulator/run.hpp"

#include "tests/simulator/partitioned/nemesis.hpp"

namespace sherd::partition::simulated {
namespace {

/// Several times the longest timer in a node or a dealer.
constexpr Duration healing_patience = 30s;

class Run {
 public:
  Run(const Plan& plan, uint64_t seed, sim::Record& record, bool verbose)
      : record_(record), fleet_(plan, seed, record, verbose) {
    fleet_.network.make_tap = [this](HostId from, HostId to) { return wiretap_.make_tap(from, to); };
    fleet_.on_polled = [this](const Machine& machine) {
      ledger_.watch(machine);
      wiretap_.read_frames();
    };
    dealers_.on_polled = [this] { wiretap_.read_frames(); };
    wiretap_.on_cue = [this](Cue cue, HostId sender) { nemesis_.on_cue(cue, sender); };
  }

  void play() {
    fleet_.narrate("{}", fleet_.plan.text());
    for (Machine& machine : fleet_.machines) fleet_.start(machine);
    run_until(fleet_.now() + fleet_.plan.length);
    if (!record_.failed()) check_progress();
    if (!record_.failed() && fleet_.random.chance(0.25)) ledger_.audit_disks();
    for (Machine& machine : fleet_.machines) {
      if (machine.running()) fleet_.tally(machine);
      if (machine.running() && record_.failed()) describe(machine);
    }
  }

 private:
  void run_until(Instant end) {
    while (fleet_.now() < end && !record_.failed()) {
      fleet_.step(std::min({end, dealers_.deadline(), nemesis_.deadline()}));
      dealers_.step();
      nemesis_.step();
    }
  }

  void check_progress() {
    nemesis_.relent();
    dealers_.wind_down();
    const Instant limit = fleet_.now() + healing_patience;
    std::string lack;
    while (!record_.failed() && !(lack = find_laggard()).empty() && fleet_.now() < limit)
      run_until(fleet_.now() + 20ms);
    // A wrong reply says more than a stall does.
    for (Dealers::Seat& seat : dealers_.seats) dealers_.abandon_scripts(seat);
    dealers_.check();
    if (!lack.empty()) record_.fail("progress", "{} s after healing, {}", healing_patience / 1s, lack);
  }

  /// Voters and former voters end up with the shelf of the latest epoch, and no other.
  std::string find_leftover(Machine& machine) const {
    // One that stopped before it had recorded an era keeps the shelf that it was formatting, which has stored nothing.
    const auto is_segment = [](const FileInfo& file) { return file.name.find("log-") != std::string::npos; };
    if (machine.process->depot.counters().empty() && std::ranges::none_of(machine.disk.list(), is_segment)) return {};
    for (const Shelf& shelf : list_shelves(machine.disk)) {
      if (machine.holder() == nullptr || shelf != Shelf::of(*machine.era())) return "has not erased " + shelf.prefix();
    }
    return machine.process->depot.holds_earlier() ? "says that it holds earlier shares" : "";
  }

  std::string find_lack(const Machine& machine, Slot applied) const {
    const Holder* holder = machine.holder();
    if (holder == nullptr || machine.era()->epoch() != fleet_.latest().epoch())
      return "has not reached the latest epoch";
    if (holder->hollow() || holder->applied() < applied) return fmt::format("has not reached slot {}", applied.value);
    if (holder->forgot_through() || !holder->state().catalog().lacking().empty()) return "has not been repaired";
    if (!holder->deposits().empty()) return "still has deposits";
    const Core& core = holder->state().core();
    if (!core.evaluations.empty() || !holder->state().catalog().crowded().empty()) return "has arithmetic left to do";
    const auto is_live = [&](const SessionState& session) { return wiretap_.is_live(session.key); };
    return std::ranges::all_of(core.sessions, is_live) ? "" : "still has the session of a dead dealer";
  }

  std::string find_laggard() {
    if (std::string lack = dealers_.find_unserved(); !lack.empty()) return lack;
    Slot applied;
    for (const Machine& machine : fleet_.machines) {
      if (machine.holder() != nullptr && machine.era()->epoch() == fleet_.latest().epoch())
        applied = std::max(applied, machine.holder()->applied());
    }
    for (Machine& machine : fleet_.machines) {
      if (!machine.running()) continue;
      const Member* member = fleet_.latest().holder_of(machine.member.folder);
      std::string lack = member != nullptr && member->votes() ? find_lack(machine, applied) : "";
      if (lack.empty()) lack = find_leftover(machine);
      if (!lack.empty()) return fmt::format("{} {}", machine.member.name, lack);
    }
    return {};
  }

  void describe(const Machine& machine) const {
    std::string text;
    for (const sherd::Counter& counter : machine.process->depot.counters())
      text += fmt::format(" {}={}", counter.name.substr(counter.name.find('_') + 1), counter.value);
    if (const Holder* holder = machine.holder()) {
      text += fmt::format(" round={} links={}{}{}", holder->promised().round, machine.replica()->linked().size(),
                          holder->hollow() ? " hollow" : "", holder->forgot_through() ? " forgetful" : "");
    }
    fleet_.narrate("{} on host {} ends in epoch {}:{}", machine.member.name, machine.id,
                   machine.era() != nullptr ? machine.era()->epoch().value : 0, text);
  }

  sim::Record& record_;
  Fleet fleet_;
  Ledger ledger_{fleet_};
  Wiretap wiretap_{fleet_, ledger_};
  Dealers dealers_{fleet_};
  Nemesis nemesis_{fleet_, dealers_, ledger_};
};

}  // namespace
}  // namespace sherd::partition::simulated

namespace sherd::sim {

Record run_partitioned_seed(uint64_t seed, bool verbose) {
  SeededRandomness random(seed);
  const partition::simulated::Plan plan(random);
  Record record;
  partition::simulated::Run(plan, random.draw<uint64_t>(), record, verbose).play();
  return record;
}

}  // namespace sherd::sim
