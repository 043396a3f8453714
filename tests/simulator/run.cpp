#include "tests/simulator/run.hpp"

#include "base/error.hpp"
#include "node/salvage.hpp"
#include "sidecar/state/state.hpp"
#include "tests/simulator/nemesis.hpp"
#include "tests/simulator/operator.hpp"
#include "tests/simulator/scribe.hpp"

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
    ledgers_.close();
  }

 private:
  void run_until(Instant end) {
    while (fleet_.now() < end && !record_.failed()) {
      fleet_.step(std::min({end, workload_.deadline(), scribe_.deadline(), nemesis_.deadline(), operator_.deadline()}));
      for (Machine& machine : fleet_.machines) {
        if (!machine.stirred || !machine.host.running()) continue;
        operator_.watch(machine);
        watch_keyspace(machine.host);
      }
      workload_.step();
      scribe_.step();
      nemesis_.step();
      operator_.step();
    }
  }

  void watch_keyspace(Host& host) {
    const Sidecar* sidecar = host.node().sidecar();
    if (sidecar == nullptr || host.charter() == nullptr) return;
    const sidecar::State* state = sidecar->committed_state();
    const EntryId applied = sidecar->applied();
    if (state == nullptr || std::exchange(last_watched_[host.id], applied) == applied || applied == EntryId{}) return;
    ledgers_.of(*host.charter()).on_keyspace(host.name(), applied, workload_.digest(state->keyspace));
  }

  void check_history() {
    if (const std::string fault = workload_.check(); !fault.empty()) record_.fail("linearizability", "{}", fault);
  }

  void check_progress() {
    nemesis_.relent();
    operator_.retire();
    workload_.wind_down();
    scribe_.wind_down();
    for (Machine& machine : fleet_.machines) {
      if (machine.sound() && machine.host.member().trusted) workload_.probe(machine);
    }
    const Instant limit = fleet_.now() + healing_patience;
    for (std::string lack; !record_.failed() && !(lack = find_laggard()).empty(); run_until(fleet_.now() + 10ms)) {
      if (fleet_.now() >= limit) record_.fail("progress", "{} s after healing, {}", healing_patience / 1s, lack);
    }
  }

  bool is_current(const Host& host) const {
    return host.charter() != nullptr && host.charter()->epoch() == fleet_.latest.epoch();
  }

  /// Members and former members end up with the files of the latest epoch, and no others.
  std::string find_leftover(Machine& machine) const {
    const Charter& latest = fleet_.latest;
    if (!fleet_.is_member(machine) && (machine.last_served == Epoch{} || !machine.host.member().votes())) return {};
    for (const FileInfo& file : machine.host.disk.list()) {
      const ShelfName shelf = ShelfName::of_file(file.name).value_or(ShelfName{Epoch(1)});
      if (file.name.find("log-") == std::string::npos || shelf == ShelfName::of(latest)) continue;
      if (shelf.epoch <= latest.epoch()) return fmt::format("{} has not erased {}", machine.host.name(), file.name);
    }
    return {};
  }

  std::string find_laggard() {
    if (const std::string name = workload_.unanswered_probe(); !name.empty()) return name + " serves no client";
    if (!scribe_.has_read_everything()) return "the stream cannot be read";
    Slot applied;
    for (Machine& machine : fleet_.machines) {
      if (is_current(machine.host))
        applied = std::max(applied, machine.host.node().term()->dataplane.standing().applied);
    }
    for (Machine& machine : fleet_.machines) {
      Host& host = machine.host;
      if (!host.running() || machine.superseded) continue;
      if (std::string lack = find_leftover(machine); !lack.empty()) return lack;
      if (!fleet_.is_member(machine)) continue;
      if (!is_current(host))
        return fmt::format("{} has not reached epoch {}", host.name(), fleet_.latest.epoch().value);
      const Standing standing = host.node().term()->dataplane.standing();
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
    const bool untrusted_suffice = std::ranges::all_of(fleet_.possible, [&](const Cluster& cluster) {
      NodeSet intact;
      for (const Machine& machine : fleet_.machines) {
        const Member& member = machine.host.member();
        if (!machine.damaged && !member.trusted &&
            std::ranges::count(cluster.members, member.folder, &Member::folder) != 0)
          intact.add(member.id);
      }
      return Quorums(cluster).is_q1(intact);
    });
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
      if (const std::string lack = scribe_.check_against(salvaged); !lack.empty()) record_.fail("salvage", "{}", lack);
    } catch (const Error& error) {
      record_.fail("salvage", "{}", error.what());
    }
  }

  Record& record_;
  Fleet fleet_;
  Ledgers ledgers_{record_};
  Auditor auditor_{fleet_, ledgers_};
  Wiretap wiretap_{fleet_, ledgers_, auditor_};
  Operator operator_{fleet_, ledgers_};
  Workload workload_{fleet_};
  Scribe scribe_{fleet_};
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
