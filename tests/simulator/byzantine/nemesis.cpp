#include "tests/simulator/byzantine/nemesis.hpp"

#include "tests/simulator/damage.hpp"

namespace sherd::byzantine::simulated {

Nemesis::Nemesis(Fleet& fleet, sim::dealt::Dealers& dealers)
    : Hazards(fleet, dealers),
      fleet_(fleet),
      plan_(fleet.plan),
      dealers_(dealers),
      duel_at_(fleet.now() + up_to(random_, 200ms)) {
  for (sim::dealt::Dealers::Seat& seat : dealers.seats) after(0s, [this, &seat] { dealers_.start(seat); });
  if (!plan_.faults.empty()) plan_strike();
  if (plan_.narrow) after(up_to(random_, 100ms), [this] { narrow(); });
  if (plan_.exiles) after(up_to(random_, 200ms), [this] { exile(); });
  if (plan_.blackouts) after(up_to(random_, 200ms), [this] { black_out(); });
  if (plan_.has(Lie::twins)) after(up_to(random_, 200ms), [this] { swap_twins(); });
}

void Nemesis::plan_strike() {
  after(up_to(random_, plan_.longest_calm), [this, number = strikes_] {
    if (strikes_ != number) return;
    awaited_ = pick(random_, {Cue::deal, Cue::attestation, Cue::proposal, Cue::prepare, Cue::prepare, Cue::commit,
                              Cue::checkpoint});
    if (random_.chance(0.5)) dealers_.hurry(2ms);
    after(up_to(random_, 60ms), [this, number] {
      if (strikes_ == number) strike();
    });
  });
}

void Nemesis::on_cue(Cue cue, HostId sender) {
  if (relented_) return;
  if (plan_.duels && cue == Cue::commit && fleet_.now() >= duel_at_) duel(sender);
  if (plan_.faults.empty()) return;
  if (awaited_ != cue && !(cue >= Cue::view_change && random_.chance(0.02))) return;
  awaited_.reset();
  cued_by_ = sender;
  after(random_.chance(0.5) ? 0s : up_to(random_, round_trip()), [this, number = strikes_] {
    if (strikes_ == number) strike();
  });
}

/// Ends the view while few know what it has chosen. One that committed may be left out of the next.
void Nemesis::duel(HostId committer) {
  const Duration timeout = plan_.tuning.election_timeout;
  duel_at_ = fleet_.now() + timeout + up_to(random_, 2 * timeout);
  after(random_.chance(0.5) ? 0s : up_to(random_, round_trip()), [=, this] {
    Machine& machine = fleet_.machine(committer);
    if (!machine.running()) return;
    const HostId primary = machine.node->station().status().leader.node.value;
    const Duration length = timeout + up_to(random_, 2 * timeout);
    for (const Machine& one : fleet_.machines) {
      for (const Machine& other : fleet_.machines) {
        if (one.id < other.id && random_.chance(0.7)) separate(one.id, other.id, up_to(random_, timeout), true);
      }
    }
    if (primary != 0) isolate(primary, length, true);
    if (random_.chance(0.3)) isolate(committer, length, true);
  });
}

void Nemesis::narrow() {
  const Duration length = 60ms + up_to(random_, 200ms);
  for (const auto& [dealer, tenant] : fleet_.live_dealers) {
    for (const NodeId node : some_of(fleet_.correct, random_.below(plan_.tolerated + 1), random_))
      separate(dealer, node.value, length, random_.chance(0.7));
  }
  after(length, [this] { narrow(); });
}

void Nemesis::exile() {
  Machine& machine = fleet_.machine(one_of(fleet_.correct, random_).value);
  const Duration length = 150ms + up_to(random_, 250ms);
  if (random_.chance(0.3)) {
    crash(machine, length);
  } else if (random_.chance(0.5)) {
    isolate(machine.id, length, true);
  } else {
    // It goes on taking shares from the dealers, for requests that it never sees ordered.
    for (const Machine& other : fleet_.machines) separate(machine.id, other.id, length, true);
  }
  after(length + up_to(random_, 300ms), [this] { exile(); });
}

/// The last is never lifted, so progress must do without those paths.
void Nemesis::black_out() {
  const double share = pick(random_, {0.0, 0.3, 1.0});
  fleet_.narrate("datagrams stop on {} of the paths", share);
  fleet_.dark.clear();
  for (const NodeId from : plan_.ported) {
    for (const NodeId to : plan_.ported) {
      if (random_.chance(share)) fleet_.dark.emplace(from.value, to.value);
    }
  }
  after(up_to(random_, 400ms), [this] { black_out(); });
}

void Nemesis::damage(Machine& machine) {
  machine.damaged = true;
  if (random_.chance(0.25)) {
    crash(machine, outage());
    fleet_.narrate("{} gets a blank data folder", machine.name);
    fleet_.record.count(Tally::wipes);
    machine.disk.wipe();
    machine.disk.fail_writes(false);
    machine.disk.set_capacity(UINT64_MAX);
    return format_folder(machine.disk, {machine.config.cluster, machine.self()});
  }
  for (const std::string& place : sim::damage(machine.disk, machine.disk.list(), random_.chance(0.5), random_)) {
    fleet_.narrate("{} is damaged in {}", machine.name, place);
    fleet_.record.count(Tally::corruptions);
  }
  if (random_.chance(0.7)) crash(machine, outage());
}

void Nemesis::swap_twins() {
  fleet_.narrate("the twins change places");
  fleet_.swap_twins();
  after(up_to(random_, 200ms), [this] { swap_twins(); });
}

void Nemesis::strike() {
  ++strikes_;
  awaited_.reset();
  plan_strike();
  const bool cued = cued_by_ != 0 && !Fleet::is_client(cued_by_) && random_.chance(0.6);
  Machine& victim = cued ? fleet_.machine(cued_by_) : fleet_.machines[random_.below(fleet_.machines.size())];
  const Fault fault = draw_fault();
  if (fault == Fault::damage) return damage(fleet_.machine(one_of(plan_.liars, random_).value));
  inflict(fault, victim, outage());
}

void Nemesis::relent() {
  cease();
  for (Machine& machine : fleet_.machines) revive(machine);
}

}  // namespace sherd::byzantine::simulated
