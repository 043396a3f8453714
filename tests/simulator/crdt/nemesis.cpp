#include "tests/simulator/crdt/nemesis.hpp"

#include "base/error.hpp"
#include "tests/simulator/damage.hpp"

namespace sherd::crdt::simulated {

Nemesis::Nemesis(Fleet& fleet, Callers& callers) : Hazards(fleet), fleet_(fleet), plan_(fleet.plan), callers_(callers) {
  if (!plan_.faults.empty()) after(up_to(random_, plan_.longest_calm), [this] { strike(); });
  if (plan_.sparse) after(100ms, [this] { thin_out(); });
  for (size_t change = 0; change < plan_.changes; ++change)
    after(up_to(random_, plan_.length), [this] { change_members(); });
}

void Nemesis::on_restarted(sim::dealt::Box& box) {
  after(outage(), [this, &machine = fleet_.machine(box.id)] { fleet_.inform(machine, fleet_.latest()); });
}

void Nemesis::strike() {
  after(up_to(random_, plan_.longest_calm), [this] { strike(); });
  const Fault fault = draw_fault();
  Machine& machine = fleet_.any_machine();
  inflict(fault, machine, outage() * pick(random_, {1, 1, 4}));
  if (fault == Fault::damage) damage(plan_.damage_is_widespread ? machine : fleet_.machines.front());
  if (fault == Fault::site_loss) fence();
  // A crash can come between hearing of a charter and recording it.
  if (!machine.running() && plan_.loses_nothing() && machine.heard != nullptr && machine.heard->epoch() > Epoch(1) &&
      random_.chance(0.3))
    machine.heard = &fleet_.charters.at(machine.heard->epoch().value - 2);
}

void Nemesis::on_spending(Machine& machine) {
  if (relented_ || !random_.chance(0.1)) return;
  if (plan_.has(Fault::crash)) after(0s, [this, &machine] { crash(machine, up_to(random_, 20ms)); });
  if (plan_.has(Fault::damage) && (plan_.damage_is_widespread || machine.id == 1))
    after(round_trip() + up_to(random_, 50ms), [this, &machine] { damage(machine); });
}

void Nemesis::strike_dealer(Fault fault, Duration length) {
  Callers::Seat& seat = callers_.seats[random_.below(callers_.seats.size())];
  if (fault == Fault::dealer_pause) {
    seat.paused = true;
    after(length, [&seat] { seat.paused = false; });
  } else if (fault == Fault::dealer_death) {
    fleet_.record.count(Tally::dealers_killed);
    callers_.move(seat, fleet_.any_machine());
  } else {
    separate(seat.host, seat.session->machine->id, length, random_.chance(0.5));
  }
}

/// Updates then reach most nodes by way of others, and out of order.
void Nemesis::thin_out() {
  std::vector<HostId> chain;
  for (const Machine& machine : fleet_.machines)
    chain.insert(chain.begin() + static_cast<ptrdiff_t>(random_.below(chain.size() + 1)), machine.id);
  const Duration length = 500ms + up_to(random_, 3s);
  for (size_t one = 0; one < chain.size(); ++one) {
    for (size_t other = one + 2; other < chain.size(); ++other)
      separate(chain[one], chain[other], length, random_.chance(0.3));
  }
  fleet_.record.count(Tally::partitions);
  after(length, [this] { thin_out(); });
}

void Nemesis::damage(Machine& machine) {
  if (machine.gone) return;
  for (const std::string& place : sim::damage(machine.disk, machine.disk.list(), random_.chance(0.5), random_)) {
    fleet_.narrate("{} is damaged in {}", machine.name, place);
    fleet_.record.count(Tally::corruptions);
    machine.damaged = true;
  }
  if (random_.chance(0.7)) crash(machine, outage());
}

/// The trusted nodes go on, and serve dealers until they hear of it.
void Nemesis::fence() {
  const bool has_others =
      std::ranges::any_of(fleet_.latest().cluster.members, std::logical_not(), &sherd::Member::trusted);
  if (!fleet_.fences.empty() || !has_others || (plan_.has(Fault::damage) && plan_.keeps_bounds())) return;
  fleet_.narrate("the trusted site is fenced");
  fleet_.record.count(Tally::fences);
  fleet_.fences = {"r-1"};
  for (Machine& machine : fleet_.machines) machine.fenced = machine.member.trusted;
  spread_news();
}

/// It may be unsafe. A newcomer has the folder and the address of the next machine.
Wish Nemesis::draw_wish() {
  Wish wish = fleet_.latest().renewal();
  wish.accepts_site_loss = true;
  std::vector<sherd::Member>& members = wish.cluster.members;
  const bool leaves = random_.chance(0.7) && !(plan_.has(Fault::damage) && plan_.keeps_bounds());
  if (!leaves || random_.chance(0.6)) {
    const auto host = static_cast<uint8_t>(fleet_.next_id());
    const std::string name = fmt::format("n{}", host);
    members.push_back({.id = NodeId(host),
                       .name = name,
                       .trusted = wish.cluster.threshold == 1 || random_.chance(0.4),
                       .x = host,
                       .provider = name,
                       .folder = {host}});
    wish.controls.emplace_back(sim::address_of(host));
  }
  if (leaves) {
    const auto place = static_cast<ptrdiff_t>(random_.below(fleet_.latest().cluster.members.size()));
    members.erase(members.begin() + place);
    wish.controls.erase(wish.controls.begin() + place);
  }
  return wish;
}

void Nemesis::change_members() {
  for (int tries = 0; tries < 10; ++tries) {
    const Charter& before = fleet_.latest();
    try {
      fleet_.charters.push_back(next_charter(before, fleet_.fences, draw_wish()));
    } catch (const Error&) {
      continue;
    }
    const Charter& charter = fleet_.latest();
    fleet_.narrate("epoch {} is activated", charter.epoch().value);
    fleet_.record.count(Tally::epochs);
    for (const sherd::Member& member : before.cluster.members) {
      if (charter.holder_of(member.folder) != nullptr) continue;
      fleet_.narrate("{} is removed", member.name);
      fleet_.record.count(Tally::members_left);
    }
    if (const sherd::Member& last = charter.cluster.members.back(); last.folder[0] == fleet_.next_id()) {
      fleet_.record.count(Tally::members_joined);
      Machine& newcomer = fleet_.add(last);
      fleet_.start(newcomer);
      if (random_.chance(0.5)) callers_.move(callers_.seats.back(), newcomer);
    }
    return spread_news();
  }
}

void Nemesis::spread_news() {
  const auto longest = pick<Duration>(random_, {2ms, 50ms, 300ms});
  for (Machine& machine : fleet_.machines)
    after(up_to(random_, longest), [this, &machine, &charter = fleet_.latest()] { fleet_.inform(machine, charter); });
}

void Nemesis::watch(Machine& machine) {
  const auto is_done = [&machine] {
    return machine.running() && machine.heard != nullptr && machine.heard->epoch() >= machine.listed.epoch() &&
           machine.heard->holder_of(machine.member.folder) == nullptr &&
           !machine.process->exchange.has_more_to_hand_over();
  };
  if (!plan_.loses_nothing() || !is_done()) return;
  after(0s, [=, this, &machine] {
    if (!is_done()) return;
    fleet_.narrate("{} has handed all over", machine.name);
    fleet_.record.count(Tally::retirements);
    machine.gone = true;
    fleet_.crash(machine);
  });
}

void Nemesis::leave_alone(Machine& machine) {
  cease();
  for (Machine& other : fleet_.machines) {
    if (&other != &machine) fleet_.crash(other);
  }
  revive(machine);
  fleet_.inform(machine, fleet_.latest());
}

void Nemesis::relent() {
  cease();
  for (Machine& machine : fleet_.machines) {
    revive(machine);
    fleet_.inform(machine, fleet_.latest());
  }
}

}  // namespace sherd::crdt::simulated
