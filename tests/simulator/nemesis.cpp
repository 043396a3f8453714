#include "tests/simulator/nemesis.hpp"

#include "tests/simulator/damage.hpp"

namespace sherd::sim {
namespace {

uint64_t scramble(uint64_t value) {
  for (int round = 0; round < 2; ++round) value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
  return value >> 32;
}

}  // namespace

Nemesis::Nemesis(Fleet& fleet, Workload& workload, Auditor& auditor)
    : fleet_(fleet), workload_(workload), auditor_(auditor), random_(fleet.random), network_(fleet.simulation.network) {
  // The first election takes this long.
  if (!fleet.plan.faults.empty()) after(90ms, [this] { plan_strike(); });
}

void Nemesis::after(Duration delay, std::function<void()> action) {
  agenda_.emplace(fleet_.now() + delay, std::move(action));
}

void Nemesis::step() {
  while (deadline() <= fleet_.now()) agenda_.extract(agenda_.begin()).mapped()();
}

Duration Nemesis::outage() { return up_to(random_, pick<Duration>(random_, {5ms, 50ms, 150ms, 400ms})); }

Machine& Nemesis::anyone() { return fleet_.machines[random_.below(fleet_.machines.size())]; }

Machine& Nemesis::victim() { return last_campaigner_ != nullptr && random_.chance(0.4) ? *last_campaigner_ : anyone(); }

void Nemesis::plan_strike() {
  const auto strike_unless_done = [this, number = strikes_] {
    if (strikes_ == number) strike();
  };
  after(up_to(random_, fleet_.plan.longest_calm), [this, strike_unless_done] {
    const Cue cue = pick(random_, {Cue::campaign, Cue::elected, Cue::proposal, Cue::proposal, Cue::proposal, Cue::piece,
                                   Cue::manifest, Cue::manifest, Cue::fetch, Cue::repair});
    awaited_ = cue;
    if (cue == Cue::proposal || cue == Cue::manifest) workload_.hurry(2ms);
    after(up_to(random_, 80ms), strike_unless_done);
  });
}

void Nemesis::on_cue(Cue cue, Machine& sender) {
  if (relented_) return;
  if (cue == Cue::campaign) {
    last_campaigner_ = &sender;
    ++campaigns_;
  }
  if (cue == Cue::elected && &sender == taking_over_) taking_over_ = nullptr;
  // The steps of a change are too rare to be waited for.
  if (cue >= Cue::offer && !fleet_.plan.faults.empty() && random_.chance(cue == Cue::offer ? 0.04 : 0.25))
    awaited_ = cue;
  if (awaited_ == cue) {
    awaited_.reset();
    after(up_to(random_, fleet_.plan.disk_latency + 2 * fleet_.plan.weather.delay), [this, number = strikes_] {
      if (strikes_ == number) strike();
    });
  }
  if (fleet_.plan.duels && (cue == Cue::campaign || cue == Cue::elected)) duel(cue, sender);
}

/// Leaves slots half accepted, by one leader after another, and has each hear from different voters.
void Nemesis::duel(Cue cue, Machine& leader) {
  const Plan& plan = fleet_.plan;
  if (cue == Cue::campaign) losing_accepts_until_ = {};
  if (!random_.chance(cue == Cue::campaign ? 0.4 : 0.9)) return;
  const Duration round = plan.disk_latency + 2 * plan.weather.delay + plan.weather.jitter;
  const Duration reign = round * 3 + up_to(random_, round * 6);
  lose_accepts(reign + 50ms);
  if (cue == Cue::elected) {
    workload_.hurry(round * 2);
    after(round * 2, [this, round] { workload_.hurry(round * 2); });
  }
  after(reign, [this, &leader, round, campaign = campaigns_] {
    if (campaigns_ != campaign) return;
    const Duration away = round * 4 + up_to(random_, 60ms);
    random_.chance(0.15) ? crash(leader, away) : isolate(leader, away, true);
    if (Machine& other = anyone(); !other.host.member().may_lead()) isolate(other, away + outage(), true);
  });
}

void Nemesis::lose_accepts(Duration length) {
  losing_accepts_until_ = fleet_.now() + length;
  loss_salt_ = random_.draw<uint64_t>();
  loss_percent_ = pick<uint64_t>(random_, {20, 40, 60, 80});
  fleet_.narrate("{}% of accepts are lost for {} ms", loss_percent_, length / 1ms);
}

/// An accept that is lost stays lost when it is sent again, so that it leaves a hole.
bool Nemesis::swallows(HostId to, const ClearHeader& header) const {
  return header.kind == MessageKind::accept && fleet_.now() < losing_accepts_until_ &&
         scramble(loss_salt_ + (header.slot << 8) + to) % 100 < loss_percent_;
}

void Nemesis::strike() {
  ++strikes_;
  awaited_.reset();
  plan_strike();
  Record& record = fleet_.record;
  const Fault fault = fleet_.plan.faults[random_.below(fleet_.plan.faults.size())];
  Machine& machine = victim();
  Host& host = machine.host;
  const Duration length = outage();
  fleet_.narrate("fault: {}, aimed at {}, for {} ms", name_of(fault), host.name(), length / 1ms);
  switch (fault) {
    case Fault::crash:
      return crash(machine, length);
    case Fault::crash_several:
      for (Machine& each : fleet_.machines) {
        if (random_.chance(0.4)) crash(each, outage());
      }
      return;
    case Fault::crash_all:
      for (Machine& each : fleet_.machines) crash(each, up_to(random_, length));
      return on_disaster();
    case Fault::pause:
      record.count(Tally::pauses);
      host.paused = host.running();
      return after(length, [&host] { host.paused = false; });
    case Fault::isolation:
      return isolate(machine, length, random_.chance(0.5));
    case Fault::one_way_partition:
      record.count(Tally::partitions);
      for (const bool outward = random_.chance(0.5); const Machine& other : fleet_.machines) {
        if (random_.chance(0.6)) outward ? block(machine, other, length) : block(other, machine, length);
      }
      return;
    case Fault::split:
      return split();
    case Fault::stream_reset:
      record.count(Tally::resets);
      for (const Machine& other : fleet_.machines) {
        if (random_.chance(0.5)) network_.reset_streams(host.id, other.host.id);
      }
      return;
    case Fault::lost_accepts:
      return lose_accepts(length);
    case Fault::stalled_disk:
      record.count(Tally::disk_stalls);
      machine.disk_stalled = true;
      return after(length, [&machine] { machine.disk_stalled = false; });
    case Fault::full_disk:
      return fill_disks();
    case Fault::failed_write:
      host.disk.fail_writes(true);
      return after(length, [this, &machine] {
        machine.host.disk.fail_writes(false);
        fleet_.start(machine);
      });
    case Fault::bit_flip:
    case Fault::unreadable_sector:
    case Fault::wipe:
      return corrupt(machine, fault);
    case Fault::site_loss:
      return lose_site();
    case Fault::count:
      return;
  }
}

void Nemesis::crash(Machine& machine, Duration down) {
  if (!machine.host.running()) return;
  fleet_.crash(machine);
  if (random_.chance(0.1)) auditor_.audit(machine);
  after(down, [this, &machine] { fleet_.start(machine); });
}

void Nemesis::block(const Machine& from, const Machine& to, Duration length) {
  network_.block(from.host.id, to.host.id, true);
  after(length, [this, &from, &to] { network_.block(from.host.id, to.host.id, false); });
}

void Nemesis::isolate(const Machine& machine, Duration length, bool noticed) {
  fleet_.narrate("{} is cut off for {} ms", machine.host.name(), length / 1ms);
  fleet_.record.count(Tally::partitions);
  for (const Machine& other : fleet_.machines) {
    block(machine, other, length);
    block(other, machine, length);
    if (noticed) network_.reset_streams(machine.host.id, other.host.id);
  }
}

void Nemesis::split() {
  fleet_.record.count(Tally::partitions);
  const auto sides = random_.draw<uint64_t>();
  const Duration length = outage();
  for (size_t from = 0; from < fleet_.machines.size(); ++from) {
    for (size_t to = 0; to < fleet_.machines.size(); ++to) {
      if (((sides >> from ^ sides >> to) & 1) != 0) block(fleet_.machines[from], fleet_.machines[to], length);
    }
  }
}

/// A disk stays full for long, since a node notices only when it next needs a segment.
void Nemesis::fill_disks() {
  const double share = pick(random_, {0.3, 1.0});
  for (Machine& machine : fleet_.machines) {
    if (!random_.chance(share)) continue;
    fleet_.record.count(Tally::full_disks);
    SimDisk& disk = machine.host.disk;
    disk.set_capacity(0);
    after(up_to(random_, fleet_.plan.length), [&disk] { disk.set_capacity(UINT64_MAX); });
  }
}

bool Nemesis::may_damage(const Machine& machine) const {
  return std::ranges::all_of(fleet_.possible,
                             [&](const Cluster& cluster) { return fleet_.within_budget(cluster, &machine); });
}

void Nemesis::corrupt(Machine& machine, Fault fault) {
  SimDisk& disk = machine.host.disk;
  const std::vector<FileInfo> files = disk.list();
  if (files.empty() || !may_damage(machine)) return;
  machine.damaged = true;
  if (fault == Fault::wipe) {
    fleet_.record.count(Tally::wipes);
    crash(machine, outage());
    return disk.wipe();
  }
  for (const std::string& place : damage(disk, files, fault == Fault::unreadable_sector, random_)) {
    fleet_.narrate("{} is damaged in {}", machine.host.name(), place);
    fleet_.record.count(Tally::corruptions);
  }
  if (random_.chance(0.5)) crash(machine, outage());
}

void Nemesis::lose_site() {
  // Of two recoveries that overlap, either may win, and there would be no telling which node has to serve.
  if (site_losses_ == 2 || taking_over_ != nullptr) return;
  ++site_losses_;
  fleet_.record.count(Tally::site_losses);
  // The operator cannot tell a site that is gone from one that is only out of reach.
  const bool destroyed = random_.chance(0.7);
  const bool returns = random_.chance(0.5);
  for (Machine& machine : fleet_.machines) {
    if (!machine.host.member().trusted || std::exchange(machine.superseded, true)) continue;
    if (!destroyed) {
      isolate(machine, outage(), false);
      continue;
    }
    crash(machine, 100ms + outage());
    machine.absent = !returns;
  }
  if (destroyed) on_disaster();
  taking_over_ = &fleet_.add_recovered();
  after(outage(), [this, &recovered = *taking_over_] { fleet_.start(recovered); });
}

void Nemesis::relent() {
  fleet_.narrate("everything heals");
  relented_ = true;
  agenda_.clear();
  losing_accepts_until_ = {};
  network_.heal();
  network_.weather.loss = std::min(network_.weather.loss, 0.01);
  for (Machine& machine : fleet_.machines) {
    machine.disk_stalled = machine.host.paused = false;
    machine.host.disk.fail_writes(false);
    machine.host.disk.set_capacity(UINT64_MAX);
    fleet_.start(machine);
  }
}

}  // namespace sherd::sim
