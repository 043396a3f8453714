#include "tests/simulator/crdt/fleet.hpp"

#include "controlplane/framing.hpp"

namespace sherd::crdt::simulated {
namespace {

LogSettings log_settings(const Plan& plan) {
  LogSettings settings{.segment_bytes = 384 * KiB};
  if (plan.has(Fault::damage)) settings.scrub_pause = 400ms;
  return settings;
}

}  // namespace

Machine::Process::Process(Machine& machine, Fleet& fleet)
    : control(fleet.network.open_control(
          machine.id, {machine.member.trusted ? Authority::trusted_node : Authority::untrusted_node, machine.name,
                       machine.member.folder, machine.listed.epoch()})),
      archive(machine.disk, fleet.random, log_settings(fleet.plan)),
      exchange(machine.listed, machine.member.id, fleet.plan.tuning, fleet.plan.slack,
               {*control, archive, fleet.random, [&] { return machine.unix_milliseconds(fleet.now()); },
                [&](const std::string& reason) { fleet.record.fail("ticks", "{}: {}", machine.name, reason); }}) {
  exchange.resume();
}

Fleet::Fleet(const Plan& seed_plan, uint64_t seed, sim::Record& run_record, bool verbose)
    : Ground(seed_plan, seed, run_record, verbose), plan(seed_plan) {
  std::map<NodeId, Endpoint> controls;
  for (const sherd::Member& member : plan.cluster.members) controls[member.id] = sim::address_of(member.id.value);
  charters.push_back(first_charter(plan.cluster, controls));
  for (const sherd::Member& member : plan.cluster.members) add(member).heard = &latest();
  network.make_tap = [this](HostId, HostId) { return [this](ByteView sent) { trace(sent); }; };
}

Machine& Fleet::add(const sherd::Member& member) {
  SHERD_ASSERT(member.folder[0] == next_id());
  Machine& machine = machines.emplace_back(next_id(), member, latest(), random);
  machine.clock_offset = 1'700'000'000'000 + static_cast<int64_t>(random.below(pick<uint64_t>(random, {1, 50, 5000})));
  enlist(machine);
  return machine;
}

void Fleet::launch(sim::dealt::Box& box) {
  Machine& started = machine(box.id);
  started.process = std::make_unique<Machine::Process>(started, *this);
  if (started.heard != nullptr) started.process->exchange.observe(*started.heard, started.fences);
  on_started(started);
}

void Fleet::halt(sim::dealt::Box& box) {
  tally(machine(box.id));
  machine(box.id).process.reset();
}

void Fleet::inform(Machine& machine, const Charter& charter) {
  if (!machine.running()) return;
  const bool is_later = machine.heard == nullptr || machine.heard->epoch() < charter.epoch();
  if (!is_later && machine.fences == fences) return;
  narrate("{} hears of epoch {} and {} fences", machine.name, charter.epoch().value, fences.size());
  if (is_later) machine.heard = &charter;
  machine.fences = fences;
  machine.process->exchange.observe(*machine.heard, machine.fences);
  machine.wake_at = now();
}

void Fleet::tally(const Machine& machine) {
  if (machine.store() == nullptr) return;
  record.count(Tally::checkpoints,
               sim::counter({.counters = machine.process->exchange.counters()}, "crdt_compactions"));
  for (const auto& [actor, trail] : machine.store()->trails()) record.count(Feat::backfill, trail.backfills);
}

bool Fleet::greet(Machine::Process& process) {
  while (std::unique_ptr<ControlStream> stream = process.control->accept())
    process.guests.emplace_back().open(std::move(stream), now());
  return process.guests.remove_if([&](Line& guest) {
    const std::optional<partition::Greeting> greeting = receive_on<partition::Greeting>(*guest.channel);
    if (!greeting) return !guest.channel->closed().empty();
    SHERD_ASSERT(process.exchange.wants(*greeting));
    process.exchange.take(std::move(guest), *greeting, now());
    return true;
  }) != 0;
}

void Fleet::poll(sim::dealt::Box& box) {
  Machine& machine = this->machine(box.id);
  Machine::Process& process = *machine.process;
  bool busy = take_turn(machine, process.archive, [&] {
    const bool greeted = greet(process);
    const bool worked = process.exchange.poll(now());
    on_polled(machine);
    return greeted || worked;
  });
  if (process.exchange.wants_rearranging()) {
    process.exchange.rearrange();
    busy = true;
  }
  wake_at(machine, busy ? now() : std::min(process.archive.deadline(), process.exchange.deadline()));
}

}  // namespace sherd::crdt::simulated
