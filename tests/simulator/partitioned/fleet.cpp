#include "tests/simulator/partitioned/fleet.hpp"

namespace sherd::partition::simulated {
namespace {

constexpr size_t most_restless_turns = 2000;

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

bool is_only_zeroing(const sim::SimDisk& disk) {
  if (disk.pending().size() != 1) return false;
  const DiskOperation& only = disk.pending().front();
  return only.kind == DiskOperation::Kind::write && only.buffer.size() > block_bytes &&
         load<uint64_t>(only.buffer.data()) == 0;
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
    : plan(seed_plan), record(run_record), random(seed), narrate(clock, verbose), distances_(random.draw<uint64_t>()) {
  log::configure("simulation", log::Level::off);
  network.stream_delay = [this](HostId from, HostId to) { return delay(from, to); };
  std::map<NodeId, Endpoint> controls;
  for (const Member& member : plan.cluster.members) controls[member.id] = sim::address_of(member.id.value);
  charters.push_back(first_charter(plan.cluster, controls));
  for (const Member& member : plan.cluster.members) add(member, latest()).heard = latest();
}

Duration Fleet::delay(HostId from, HostId to) {
  if (plan.calm) return plan.delay;
  const auto quarters = static_cast<int>(((distances_ | 1) * (from * 257U + to) * (to * 263U + from)) >> 62);
  return plan.delay * (1 + quarters) / 4 + (random.chance(0.2) ? up_to(random, plan.jitter) : 0s);
}

Machine& Fleet::add(const Member& member, const Charter& listed) {
  SHERD_ASSERT(member.folder[0] == next_id());
  Machine& machine = machines.emplace_back(Machine{next_id(), member, listed, sim::SimDisk(random)});
  if (!plan.calm) machine.disk.set_slowness(10);
  return machine;
}

bool Fleet::within_budget(const Cluster& cluster) {
  NodeSet intact;
  for (const Member& member : cluster.members) {
    if (member.folder[0] >= next_id() || machine(member).sound()) intact.add(member.id);
  }
  return failures_left(cluster, intact).has_value();
}

void Fleet::start(Machine& machine) {
  if (machine.running() || machine.gone) return;
  narrate("{} starts", machine.member.name);
  narrate.speak_as(machine.member.name);
  machine.disk.take_write_failure();
  ++machine.starts;
  machine.wake_at = now();
  machine.disk_done_at = never;
  try {
    machine.process = std::make_unique<Machine::Process>(machine, plan, network, random);
  } catch (const Error& error) {
    return judge_stop(machine, error.what());
  }
  if (machine.heard) machine.process->depot.observe(*machine.heard, machine.fences);
  on_polled(machine);
}

void Fleet::crash(Machine& machine) {
  if (machine.running()) {
    narrate("{} crashes", machine.member.name);
    record.count(Tally::crashes);
    tally(machine);
  }
  for (const DiskOperation& operation : machine.disk.pending()) {
    if (operation.kind != DiskOperation::Kind::read) record.count(Tally::interrupted_writes);
  }
  machine.process.reset();
  machine.disk.crash();
  machine.paused = false;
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

Instant Fleet::due(const Machine& machine) const {
  if (!machine.running() || machine.paused) return never;
  return std::min({machine.wake_at, machine.disk_stalled ? never : machine.disk_done_at, network.due(machine.id)});
}

void Fleet::step(Instant limit) {
  for (const Machine& machine : machines) limit = std::min(limit, due(machine));
  clock.advance_to(now() + plan.tick * std::max<int64_t>((limit - now() + plan.tick - 1ns) / plan.tick, 1));
  for (Machine& machine : machines) {
    if (due(machine) > now()) continue;
    try {
      poll(machine);
    } catch (const Error& error) {
      on_polled(machine);
      judge_stop(machine, error.what());
    }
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

void Fleet::poll(Machine& machine) {
  Machine::Process& process = *machine.process;
  narrate.speak_as(machine.member.name);
  network.attend(machine.id);
  const std::optional<Slot> applied = applied_when_settled(machine);
  const bool disk_done = !machine.disk_stalled && machine.disk_done_at <= now();
  if (disk_done) machine.disk_done_at = never;
  machine.disk.stall(!disk_done);
  bool busy = disk_done && process.archive.poll(now());
  machine.disk.stall(true);
  busy |= greet(process);
  busy |= process.depot.poll(now());
  busy |= process.archive.poll(now());
  // The zeros that prepare a segment would otherwise take up most of the turns after each start.
  while (!machine.disk_stalled && is_only_zeroing(machine.disk) && plan.tick >= 1ms) {
    machine.disk.stall(false);
    process.archive.poll(now());
  }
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
  machine.wake_at = busy ? now() : std::min(process.archive.deadline(), process.depot.deadline());
  process.restless_turns = machine.wake_at <= now() ? process.restless_turns + 1 : 0;
  if (process.restless_turns == most_restless_turns) record.fail("spin", "{} never rests", machine.member.name);
  if (machine.disk_done_at == never && !machine.disk.pending().empty())
    machine.disk_done_at = now() + up_to(random, plan.disk_latency);
}

void Fleet::judge_stop(Machine& machine, std::string_view reason) {
  narrate("{} stops: {}", machine.member.name, reason);
  crash(machine);
  if (machine.disk.take_write_failure()) {
    record.count(Tally::failed_writes);
  } else if (!machine.damaged) {
    record.fail("needless stop", "{}: {}", machine.member.name, reason);
  }
}

}  // namespace sherd::partition::simulated
