#include "tests/simulator/fleet.hpp"

#include "protocol/quorums.hpp"
#include "tests/simulator/clear_cipher.hpp"

namespace sherd::sim {
namespace {

/// What one turn of a node's loop is taken to cost.
constexpr Duration turn_time = 10us;

}  // namespace

Fleet::Fleet(const Plan& seed_plan, uint64_t seed, Record& run_record, bool verbose)
    : plan(seed_plan),
      record(run_record),
      simulation(plan.cluster, seed, std::make_unique<ClearCiphers>()),
      narrate(simulation.clock, verbose),
      latest(first_charter(plan.cluster, simulation.hosts.front().config.control_addresses)),
      possible{plan.cluster} {
  simulation.network.weather = plan.weather;
  for (Host& host : simulation.hosts) adopt(host);
}

Machine& Fleet::adopt(Host& host) {
  host.stops_on_error = true;
  host.log_settings.segment_bytes = 384 * KiB;
  if (plan.has(Fault::bit_flip) || plan.has(Fault::unreadable_sector)) host.log_settings.scrub_pause = 400ms;
  host.config.tuning = plan.tuning;
  host.config.sidecar = plan.sidecar;
  host.config.cores.sharing.resize(plan.sharing_workers);
  host.disk.set_slowness(20);
  // As far as the host knows, its disk never finishes anything. poll() lets operations through when they are due.
  host.stall_disk(true);
  by_id_.at(host.id) = &machines.emplace_back(Machine{host});
  return machines.back();
}

Machine& Fleet::add_recovered() {
  // As with `sherd recover`, a later name is a greater one.
  std::string name = fmt::format("r-{:02}", machines.size());
  const bool old_kit = random.chance(0.5) && std::ranges::none_of(machines, &Machine::damaged);
  oldest_kit = std::min(oldest_kit, old_kit ? Epoch(1) : latest.epoch());
  if (old_kit) possible.push_back(plan.cluster);
  return adopt(old_kit ? simulation.add_recovered(std::move(name)) : simulation.add_recovered(std::move(name), latest));
}

Machine& Fleet::add_newcomer(Wish& wish, size_t place, const Member& member) {
  return adopt(simulation.add_newcomer(wish, place, member));
}

bool Fleet::is_member(const Machine& machine) const {
  const Host& host = machine.host;
  return host.config.self == recovery_seat ? host.name() > latest.retired
                                           : latest.holder_of(host.member().folder) != nullptr;
}

bool Fleet::within_budget(const Cluster& cluster, const Machine* spared) const {
  NodeSet intact;
  bool someone_may_lead = false;
  for (const Member& member : cluster.members) {
    const auto machine =
        std::ranges::find(machines, member.folder, [](const Machine& each) { return each.host.member().folder; });
    // One that has no machine yet will have a sound one.
    if (machine != machines.end() && (&*machine == spared || !machine->sound())) continue;
    someone_may_lead |= member.may_lead();
    if (!member.trusted || !plan.has(Fault::site_loss)) intact.add(member.id);
  }
  for (const Machine& machine : machines) {
    const bool stays = machine.host.config.self == recovery_seat && !machine.retiring;
    someone_may_lead |= stays && machine.sound() && &machine != spared;
  }
  const Quorums quorums(cluster);
  return someone_may_lead && quorums.is_q1(intact) && quorums.is_q2(intact);
}

void Fleet::start(Machine& machine) {
  Host& host = machine.host;
  if (host.running() || machine.absent) return;
  narrate("{} starts", host.name());
  narrate.speak_as(host.name());
  if (plan.mixed_mtus) host.largest_datagram = pick<size_t>(random, {1232, 1472, 8952});
  host.disk.take_write_failure();
  host.start();
  machine.wake_at = now();
  machine.disk_done_at = never;
  judge_stop(machine);
}

void Fleet::crash(Machine& machine) {
  if (!machine.host.running()) return;
  narrate("{} crashes", machine.host.name());
  record.count(Tally::crashes);
  for (const DiskOperation& operation : machine.host.disk.pending()) {
    if (operation.kind != DiskOperation::Kind::read) record.count(Tally::interrupted_writes);
  }
  machine.host.kill();
}

Instant Fleet::due(const Machine& machine) const {
  if (!machine.host.running() || machine.host.paused) return never;
  return std::min(
      {machine.wake_at, machine.disk_stalled ? never : machine.disk_done_at, simulation.network.due(machine.host.id)});
}

void Fleet::step(Instant limit) {
  for (const Machine& machine : machines) limit = std::min(limit, due(machine));
  simulation.clock.advance_to(std::max(limit, now() + turn_time));
  for (Machine& machine : machines) {
    machine.stirred = due(machine) <= now();
    if (machine.stirred) poll(machine);
  }
}

void Fleet::poll(Machine& machine) {
  Host& host = machine.host;
  narrate.speak_as(host.name());
  simulation.network.attend(host.id);
  const bool disk_done = !machine.disk_stalled && machine.disk_done_at <= now();
  if (disk_done) machine.disk_done_at = never;
  host.disk.stall(!disk_done);
  const bool busy = host.poll(now());
  machine.wake_at = busy ? now() : host.deadline();
  if (machine.disk_done_at == never && !host.disk.pending().empty()) {
    machine.disk_done_at = now() + up_to(random, plan.disk_latency);
  }
  judge_stop(machine);
}

void Fleet::judge_stop(Machine& machine) {
  const Host& host = machine.host;
  if (host.running()) return;
  narrate("{} stops: {}", host.name(), host.stop_reason);
  if (machine.superseded && host.stop_reason.find("fenced") != std::string::npos) {
    record.count(Tally::fenced_out);
  } else if (machine.host.disk.take_write_failure()) {
    record.count(Tally::failed_writes);
  } else if (machine.damaged) {
    record.count(Tally::refused_folders);
  } else {
    record.fail("needless stop", "{}: {}", host.name(), host.stop_reason);
  }
}

}  // namespace sherd::sim
