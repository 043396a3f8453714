#include "tests/simulator/byzantine/fleet.hpp"

#include "tests/sim/simulation.hpp"
#include "tests/sim/toy_suite.hpp"

namespace sherd::byzantine::simulated {
namespace {

Suite suite_of(const Plan& plan) { return plan.real ? Suite{} : sim::toy_suite(); }

Founding found(const Plan& plan, Randomness& random) {
  Constitution draft{.cluster = {1},
                     .checking = plan.checking,
                     .key_scheme = plan.key_scheme,
                     .checkpoint_slots = plan.checkpoint_slots,
                     .edition = plan.edition};
  for (unsigned place = 1; place <= plan.size(); ++place) draft.seats.push_back({fmt::format("b{}", place)});
  return found_council(std::move(draft), random, suite_of(plan));
}

}  // namespace

Fleet::Fleet(const Plan& seed_plan, uint64_t seed, sim::Record& run_record, bool verbose)
    : Ground(seed_plan, seed, run_record, verbose),
      plan(seed_plan),
      founding_(found(plan, random)),
      council(std::make_shared<Council>(founding_.constitution, suite_of(plan))),
      correct(council->everyone() - plan.liars) {
  Cluster cluster = sim::make_cluster(0, plan.size(), plan.tolerated + 1);
  cluster.quorums.kind = QuorumKind::byzantine;
  for (Member& member : cluster.members) member.name = member.provider = council->name_of(member.id);
  for (const Member& member : cluster.members) add(cluster, member.id, member.name);
  network.weather = {.delay = plan.delay / 2, .jitter = plan.jitter, .loss = plan.loss, .duplication = plan.loss};
  network.filter = [this](HostId from, HostId to, const ClearHeader&, ByteView) { return !dark.contains({from, to}); };
  if (!plan.has(Lie::twins)) return;
  add(cluster, *plan.liars.begin(), council->name_of(*plan.liars.begin()) + "'");
  network.route = [this](HostId from, HostId to) { return route(from, to); };
  swap_twins();
}

void Fleet::add(const Cluster& cluster, NodeId self, std::string name) {
  Machine& machine = machines.emplace_back(static_cast<HostId>(machines.size() + 1), std::move(name), random);
  machine.config = {.self = self, .cluster = cluster, .tuning = plan.tuning};
  machine.config.sidecar.snapshot_after = plan.slack;
  for (const Member& member : cluster.members)
    machine.config.control_addresses[member.id] = sim::address_of(member.id.value);
  machine.lies = plan.liars.contains(self);
  machine.config.tuning.accept_amnesia = machine.lies;
  format_folder(machine.disk, {cluster, self});
  enlist(machine);
}

HostId Fleet::route(HostId from, HostId to) const {
  const HostId twin = machines.back().id;
  const HostId original = machines.back().self().value;
  if (to == original) return reach_twin_[from] ? twin : original;
  return (from == twin || from == original) && reach_twin_[to] != (from == twin) ? 0 : to;
}

void Fleet::swap_twins() {
  record.count(Lie::twins);
  const Machine& twin = machines.back();
  for (size_t index = 1; index < reach_twin_.size(); ++index) {
    const auto host = static_cast<HostId>(index);
    const bool reaches = random.chance(0.5);
    if (reach_twin_[host] != reaches) network.reset_streams(host, reaches ? twin.self().value : twin.id);
    reach_twin_[host] = reaches;
  }
}

void Fleet::launch(sim::dealt::Box& box) {
  Machine& started = machine(box.id);
  const Member& member = started.config.cluster.member(started.self());
  started.control.reset();
  started.control = network.open_control(started.id, {Authority::untrusted_node, member.name, member.folder});
  if (started.lies) {
    auto mask = std::make_unique<Mask>(std::move(started.control), [this, &started](HostId to, const Bytes& message) {
      intercept(started, to, message);
    });
    started.mask = mask.get();
    started.control = std::move(mask);
  }
  started.port.reset();
  if (plan.ported.contains(started.self()))
    started.port = network.open_port(started.id, Ferry::packets_needed(started.config.cluster));
  started.node = std::make_unique<ByzantineNode>(
      started.config, *council, secrets(started.self()),
      ByzantineNode::World{*started.control, started.disk, random, nullptr, started.port.get(), &ciphers_},
      LogSettings{.segment_bytes = 384 * KiB});
  on_polled(started);
}

void Fleet::halt(sim::dealt::Box& box) {
  Machine& halted = machine(box.id);
  // An error may have cut its last turn short.
  on_polled(halted);
  tally(halted);
  halted.node.reset();
  halted.port.reset();
  halted.mask = nullptr;
  halted.control.reset();
}

void Fleet::tally(const Machine& machine) {
  if (machine.lies) return;
  const NodeStatus status = machine.node->station().status();
  record.count(Tally::state_transfers, sim::counter(status, "byzantine_transfers"));
  record.count(Feat::vssr_recovery, sim::counter(status, "byzantine_recovered"));
  if (machine.port) record.count(Feat::fallback, sim::counter(status, "stream_fallbacks"));
  record.count(Feat::compaction, sim::counter(status, "byzantine_compactions"));
}

/// The ferry empties its ring in each turn, so nothing is seen twice.
void Fleet::tap_ferry(Machine& machine) {
  Ring<ToFerry>& ring = machine.node->ferry_rings().to_ferry;
  std::vector<ToFerry> all;
  while (std::optional<ToFerry> next = ring.pop()) all.push_back(std::move(*next));
  for (ToFerry& each : all) {
    const auto* ferried = std::get_if<Ferried>(&each);
    const Freight freight = ferried != nullptr ? decode<Freight>(ferried->freight).value() : Echo{};
    if (const auto* cargo = std::get_if<Cargo>(&freight)) {
      record.count(Feat::ferried);
      trace(ferried->freight.view());
      for (const Bytes& message : cargo->messages) on_ferried(machine.id, ferried->peer.value, message);
    }
    ring.push(std::move(each));
  }
}

void Fleet::poll(sim::dealt::Box& box) {
  Machine& polled = machine(box.id);
  ByzantineNode& node = *polled.node;
  Ferry* ferry = node.ferry();
  const bool busy = take_turn(polled, node.archive(), [&] {
    if (ferry == nullptr) return node.station().poll(now());
    ferry->poll(now());
    const bool worked = node.station().poll(now());
    tap_ferry(polled);
    return ferry->poll(now()) || worked;
  });
  on_polled(polled);
  wake_at(polled, busy ? now()
                       : std::min({node.archive().deadline(), node.station().deadline(),
                                   ferry != nullptr ? ferry->deadline() : never}));
}

}  // namespace sherd::byzantine::simulated
