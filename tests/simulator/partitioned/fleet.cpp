#include "tests/simulator/partitioned/fleet.hpp"

namespace sherd::partition::simulated {
namespace {

LogSettings log_settings(const Plan& plan) {
  LogSettings settings{.segment_bytes = 384 * KiB};
  if (plan.has(Fault::damage)) settings.scrub_pause = 400ms;
  return settings;
}

Identity identity_of(const Machine& machine) {
  const Member& member = machine.member;
  return {member.trusted ? Authority::trusted_node : Authority::untrusted_node, member.name, member.folder,
          machine.listed.epoch()};
}

/// Nothing unless it is a voter of the latest epoch that it has heard of.
std::optional<Slot> applied_when_settled(const Machine& machine) {
  const bool settled = machine.holder() != nullptr && machine.heard && machine.era()->epoch() == machine.heard->epoch();
  return settled ? std::optional(machine.holder()->applied()) : std::nullopt;
}

}  // namespace

Machine::Process::Process(Machine& machine, const Plan& plan, sim::Network& network, Randomness& random)
    : control(network.open_control(machine.id, identity_of(machine))),
      archive(machine.disk, random, log_settings(plan)),
      depot(machine.listed, machine.member.folder, plan.tuning, plan.slack,
            {*control, archive, random, [](const std::string& reason) { throw Error("{}", reason); }}) {
  depot.resume();
}

Fleet::Fleet(const Plan& seed_plan, uint64_t seed, sim::Record& run_record, bool verbose)
    : Ground(seed_plan, seed, run_record, verbose), plan(seed_plan) {
  std::map<NodeId, Endpoint> controls;
  for (const Member& member : plan.cluster.members) controls[member.id] = sim::address_of(member.id.value);
  charters.push_back(first_charter(plan.cluster, controls));
  for (const Member& member : plan.cluster.members) add(member, latest()).heard = latest();
}

Machine& Fleet::add(const Member& member, const Charter& listed) {
  SHERD_ASSERT(member.folder[0] == next_id());
  Machine& machine = machines.emplace_back(next_id(), member, listed, random);
  enlist(machine);
  return machine;
}

bool Fleet::within_budget(const Cluster& cluster) {
  NodeSet intact;
  for (const Member& member : cluster.members) {
    if (member.folder[0] >= next_id() || machine(member).sound()) intact.add(member.id);
  }
  return failures_left(cluster, intact).has_value();
}

void Fleet::launch(sim::dealt::Box& box) {
  Machine& started = machine(box.id);
  started.process = std::make_unique<Machine::Process>(started, plan, network, random);
  if (started.heard) started.process->depot.observe(*started.heard, started.fences);
  on_polled(started);
}

void Fleet::halt(sim::dealt::Box& box) {
  Machine& halted = machine(box.id);
  // An error may have cut its last turn short.
  on_polled(halted);
  tally(halted);
  halted.process.reset();
}

void Fleet::inform(Machine& machine, const Charter& charter) {
  if (!machine.running()) return;
  if (machine.heard && machine.heard->epoch() >= charter.epoch() && machine.fences == fences) return;
  narrate("{} hears of epoch {} and {} fences", machine.member.name, charter.epoch().value, fences.size());
  if (!machine.heard || machine.heard->epoch() < charter.epoch()) machine.heard = charter;
  machine.fences = fences;
  if (machine.gone && !fences.empty()) return crash(machine);
  machine.process->depot.observe(*machine.heard, machine.fences);
  machine.wake_at = now();
}

void Fleet::tally(Machine& machine) {
  constexpr auto sources = std::to_array<std::pair<std::string_view, Tally>>({
      {"partitioned_fast_commits", Tally::fast_commits},
      {"partitioned_classic_commits", Tally::classic_commits},
      {"partitioned_fallbacks", Tally::fallbacks},
      {"partitioned_repaired", Tally::repairs},
      {"partitioned_checkpoints", Tally::checkpoints},
  });
  for (const sherd::Counter& counter : machine.process->depot.counters()) {
    const auto* source = std::ranges::find(sources, counter.name, [](const auto& each) { return each.first; });
    if (source == sources.end()) continue;
    // They start again in each era.
    const uint64_t before = std::exchange(machine.process->tallied[counter.name], counter.value);
    record.count(source->second, counter.value - std::min(before, counter.value));
  }
}

bool Fleet::greet(Machine::Process& process) {
  while (std::unique_ptr<ControlStream> stream = process.control->accept())
    process.guests.emplace_back().open(std::move(stream), now());
  return process.guests.remove_if([&](Line& guest) {
    const std::optional<ControlMessage> first = guest.channel->receive();
    if (first) process.depot.take(std::exchange(guest, {}), std::get<Partitioned>(*first), now());
    return first || !guest.channel->closed().empty();
  }) != 0;
}

void Fleet::poll(sim::dealt::Box& box) {
  Machine& machine = this->machine(box.id);
  Machine::Process& process = *machine.process;
  const std::optional<Slot> applied = applied_when_settled(machine);
  bool busy = take_turn(machine, process.archive, [&] {
    const bool greeted = greet(process);
    return process.depot.poll(now()) || greeted;
  });
  on_polled(machine);
  if (process.depot.wants_rearranging()) {
    tally(machine);
    process.depot.rearrange();
    tally(machine);
    on_polled(machine);
    busy = true;
  }
  // After a mere heartbeat, the turn that would find nothing more to do is mostly left out.
  if (busy && !plan.calm && applied == applied_when_settled(machine) && applied && machine.disk.pending().empty())
    busy = random.chance(0.1);
  wake_at(machine, busy ? now() : std::min(process.archive.deadline(), process.depot.deadline()));
}

}  // namespace sherd::partition::simulated
