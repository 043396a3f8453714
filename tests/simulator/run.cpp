#include "tests/simulator/run.hpp"

#include "base/error.hpp"
#include "node/salvage.hpp"
#include "sidecar/state/state.hpp"
#include "tests/simulator/nemesis.hpp"

namespace sherd::sim {
namespace {

/// Several times the longest timer in a node.
constexpr Duration healing_patience = 30s;

class Run {
 public:
  Run(const Plan& plan, uint64_t seed, Record& record, bool verbose)
      : record_(record), fleet_(plan, seed, record, verbose) {
    Network& network = fleet_.simulation.network;
    network.filter = [this](HostId from, HostId to, const ClearHeader& header, ByteView datagram) {
      wiretap_.on_datagram(from, to, header, datagram);
      return !nemesis_.swallows(to, header);
    };
    network.make_tap = [this](HostId from, HostId to) { return wiretap_.make_tap(from, to); };
    wiretap_.on_cue = [this](Cue cue, Machine& sender) { nemesis_.on_cue(cue, sender); };
    nemesis_.on_disaster = [this] {
      if (fleet_.random.chance(0.5)) check_salvage();
    };
  }

  void play() {
    fleet_.narrate("{}", fleet_.plan.text());
    for (Machine& machine : fleet_.machines) fleet_.start(machine);
    run_until(fleet_.now() + fleet_.plan.length);
    check_history();
    if (!record_.failed()) check_progress();
    check_history();
    if (!record_.failed()) check_disks();
    ledger_.close();
  }

 private:
  void run_until(Instant end) {
    while (fleet_.now() < end && !record_.failed()) {
      fleet_.step(std::min({end, workload_.deadline(), nemesis_.deadline()}));
      for (Machine& machine : fleet_.machines) {
        if (machine.stirred && machine.host.running()) watch_keyspace(machine.host);
      }
      workload_.step();
      nemesis_.step();
    }
  }

  void watch_keyspace(Host& host) {
    const Sidecar* sidecar = host.node().sidecar();
    if (sidecar == nullptr) return;
    const sidecar::State* state = sidecar->committed_state();
    const EntryId applied = sidecar->applied();
    if (state == nullptr || std::exchange(last_watched_[host.id], applied) == applied || applied == EntryId{}) return;
    ledger_.on_keyspace(host.name(), applied, workload_.digest(state->keyspace));
  }

  void check_history() {
    if (const std::string fault = workload_.check(); !fault.empty()) record_.fail("linearizability", "{}", fault);
  }

  void check_progress() {
    nemesis_.relent();
    workload_.wind_down();
    for (Machine& machine : fleet_.machines) {
      if (machine.sound() && machine.host.member().trusted) workload_.probe(machine);
    }
    const Instant limit = fleet_.now() + healing_patience;
    for (std::string lack; !record_.failed() && !(lack = find_laggard()).empty(); run_until(fleet_.now() + 10ms)) {
      if (fleet_.now() >= limit) record_.fail("progress", "{} s after healing, {}", healing_patience / 1s, lack);
    }
  }

  std::string find_laggard() {
    if (const std::string name = workload_.unanswered_probe(); !name.empty()) return name + " serves no client";
    Slot applied;
    for (Machine& machine : fleet_.machines) {
      if (machine.host.running()) applied = std::max(applied, machine.host.node().dataplane().standing().applied);
    }
    for (Machine& machine : fleet_.machines) {
      Host& host = machine.host;
      if (!host.running() || machine.superseded) continue;
      const Standing standing = host.node().dataplane().standing();
      if ((host.member().votes() && standing.committed < applied) ||
          (host.member().may_lead() && standing.applied < applied)) {
        return fmt::format("{} has not reached slot {}", host.name(), applied.value);
      }
      if (standing.damaged != 0) return host.name() + " has not been repaired";
    }
    return {};
  }

  void check_disks() {
    for (Machine& machine : fleet_.machines) {
      machine.host.kill();
      if (machine.damaged || fleet_.random.chance(0.25)) auditor_.audit(machine);
    }
    check_salvage();
  }

  /// From the untrusted disks alone, where those that are intact hold a Q1. Otherwise from all.
  void check_salvage() {
    NodeSet intact;
    for (const Machine& machine : fleet_.machines) {
      if (!machine.damaged && !machine.host.member().trusted) intact.add(machine.host.config.self);
    }
    const bool untrusted_suffice = Quorums(fleet_.plan.cluster).is_q1(intact);
    std::deque<SimDisk> copies;
    std::vector<BlockDevice*> folders;
    for (Machine& machine : fleet_.machines) {
      Host& host = machine.host;
      if (!host.member().votes() || (untrusted_suffice && host.member().trusted)) continue;
      if (host.running()) restore_disk(copies.emplace_back(fleet_.random), save_disk(host.disk));
      folders.push_back(host.running() ? &copies.back() : &host.disk);
    }
    record_.count(Tally::salvages);
    try {
      const Salvaged salvaged = salvage(folders);
      const std::string fault = workload_.check_against(salvaged.state.keyspace);
      if (!salvaged.complete) record_.fail("salvage", "it is incomplete: {}", salvaged.shortfall);
      if (!fault.empty()) record_.fail("salvage", "{}", fault);
    } catch (const Error& error) {
      record_.fail("salvage", "{}", error.what());
    }
  }

  Record& record_;
  Fleet fleet_;
  Ledger ledger_{fleet_.plan.cluster, record_};
  Auditor auditor_{fleet_, ledger_};
  Wiretap wiretap_{fleet_, ledger_, auditor_};
  Workload workload_{fleet_};
  Nemesis nemesis_{fleet_, workload_, auditor_};
  std::array<EntryId, 256> last_watched_{};
};

}  // namespace

Record run_seed(uint64_t seed, bool verbose) {
  SeededRandomness random(seed);
  const Plan plan = draw_plan(random);
  Record record;
  Run(plan, random.draw<uint64_t>(), record, verbose).play();
  return record;
}

}  // namespace sherd::sim
