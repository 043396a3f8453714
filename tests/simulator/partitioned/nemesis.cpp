#include "tests/simulator/partitioned/nemesis.hpp"

#include "tests/simulator/damage.hpp"

namespace sherd::partition::simulated {

Nemesis::Nemesis(Fleet& fleet, Dealers& dealers, Ledger& ledger)
    : Hazards(fleet, dealers), fleet_(fleet), plan_(fleet.plan), dealers_(dealers), ledger_(ledger) {
  if (plan_.has(Fault::site_loss) && random_.chance(0.5)) after(0s, [this] { lose_site(); });
  for (Dealers::Seat& seat : dealers.seats) after(plan_.first_use, [this, &seat] { dealers_.start(seat); });
  // The first election takes this long.
  if (!plan_.faults.empty()) after(90ms, [this] { plan_strike(); });
  if (plan_.narrow) after(100ms, [this] { narrow(); });
  for (size_t change = 0; change < plan_.changes; ++change)
    after(up_to(random_, change == 0 && plan_.first_use != 0s ? plan_.first_use + 150ms : plan_.length),
          [this] { change_epoch(); });
  if (random_.chance(0.2)) after(up_to(random_, plan_.length), [this] { ledger_.audit_disks(); });
}

void Nemesis::on_restarted(sim::dealt::Box& box) {
  after(outage(), [this, &machine = fleet_.machine(box.id)] { fleet_.inform(machine, fleet_.latest()); });
}

Machine& Nemesis::victim() {
  if (cued_by_ != 0 && cued_by_ < Fleet::first_dealer && random_.chance(0.4)) return fleet_.machine(cued_by_);
  const auto leader = std::ranges::find_if(fleet_.machines, [](const Machine& machine) {
    return machine.replica() != nullptr && machine.replica()->followed().node == machine.member.id;
  });
  if (leader != fleet_.machines.end() && random_.chance(0.25)) return *leader;
  return fleet_.machines[random_.below(fleet_.machines.size())];
}

bool Nemesis::within_budget() {
  return std::ranges::all_of(fleet_.charters, [&](const Charter& each) { return fleet_.within_budget(each.cluster); });
}

void Nemesis::plan_strike() {
  after(up_to(random_, plan_.longest_calm), [this, number = strikes_] {
    if (strikes_ != number) return;
    awaited_ = pick(
        random_, {Cue::deal, Cue::deal, Cue::campaign, Cue::fast_choice, Cue::proposal, Cue::proposal, Cue::opening});
    if (random_.chance(0.5)) dealers_.hurry(2ms);
    after(up_to(random_, 60ms), [this, number] {
      if (strikes_ == number) strike();
    });
  });
}

void Nemesis::on_cue(Cue cue, HostId sender) {
  if (relented_) return;
  if (plan_.duels) duel(cue, sender);
  if (plan_.narrow && cue == Cue::opening && random_.chance(0.05))
    after(0s, [=, this] { isolate(sender, 2 * plan_.tuning.election_timeout, false); });
  if (plan_.faults.empty()) return;
  // These are too rare to be waited for.
  const bool rare = cue >= Cue::acquire && cue != Cue::opening;
  if (awaited_ != cue && !(rare && random_.chance(cue >= Cue::stop && cue != Cue::landed ? 0.3 : 0.03))) return;
  awaited_.reset();
  cued_by_ = sender;
  after(random_.chance(0.3) ? 0s : up_to(random_, round_trip()), [this, number = strikes_] {
    if (strikes_ == number) strike();
  });
}

/// Has dealers write at once in a fast round, each heard late or not at all by some voters, and ends the ballot while
/// only the leader knows what was chosen.
void Nemesis::duel(Cue cue, HostId leader) {
  if (cue == Cue::fast_choice && random_.chance(0.3)) after(0s, [=, this] { isolate(leader, outage(), true); });
  if (cue != Cue::fast_round) return;
  after(plan_.delay + up_to(random_, 20ms), [=, this] {
    const double share = pick(random_, {0.0, 0.15, 0.3});
    for (const auto& [dealer, tenant] : fleet_.live_dealers) {
      for (const Machine& machine : fleet_.machines) {
        if (random_.chance(share)) separate(dealer, machine.id, random_.chance(0.6) ? round_trip() : outage(), false);
      }
    }
    dealers_.hurry(plan_.delay / 2);
    if (random_.chance(0.3))
      after(plan_.delay + up_to(random_, round_trip()), [=, this] { isolate(leader, outage(), true); });
  });
}

void Nemesis::narrow() {
  const Cluster& cluster = fleet_.latest().cluster;
  const Duration length = 60ms + up_to(random_, 200ms);
  for (const auto& [dealer, tenant] : fleet_.live_dealers) {
    NodeSet reached = cluster.voters();
    for (size_t tries = 0; tries < cluster.members.size(); ++tries) {
      const Member& member = cluster.members[random_.below(cluster.members.size())];
      const Replica* replica = fleet_.machine(member).replica();
      const bool leads = replica != nullptr && replica->followed().node == member.id;
      if (leads || !Quorums(cluster).is_q2(reached - NodeSet{member.id})) continue;
      reached.remove(member.id);
      separate(dealer, fleet_.machine(member).id, length, false);
    }
  }
  after(length, [this] { narrow(); });
}

void Nemesis::strike() {
  ++strikes_;
  awaited_.reset();
  plan_strike();
  const Fault fault = draw_fault();
  Machine& machine = victim();
  inflict(fault, machine, outage());
  if (fault == Fault::damage) damage(machine);
  if (fault == Fault::site_loss) lose_site();
}

void Nemesis::damage(Machine& machine) {
  // A blank log may need every voter to begin.
  if (!ledger_.any_applied()) return;
  const bool was_damaged = std::exchange(machine.damaged, true);
  if (!within_budget()) {
    machine.damaged = was_damaged;
    return;
  }
  for (const std::string& place : sim::damage(machine.disk, machine.disk.list(), random_.chance(0.5), random_)) {
    fleet_.narrate("{} is damaged in {}", machine.member.name, place);
    fleet_.record.count(Tally::corruptions);
  }
  if (random_.chance(0.7)) crash(machine, outage());
}

/// The trusted nodes die for good, or else are fenced, and go on until they hear of that.
void Nemesis::lose_site() {
  if (std::ranges::any_of(fleet_.machines, &Machine::gone)) return;
  for (Machine& machine : fleet_.machines) machine.gone = machine.member.trusted;
  if (!within_budget()) {
    for (Machine& machine : fleet_.machines) machine.gone = false;
    return;
  }
  fleet_.narrate("the trusted site is lost");
  fleet_.record.count(Tally::site_losses);
  const bool fenced = random_.chance(0.4);
  for (Machine& machine : fleet_.machines) {
    if (machine.gone && (!fenced || random_.chance(0.3))) fleet_.crash(machine);
  }
  if (!fenced) return;
  fleet_.record.count(Tally::fences);
  fleet_.fences = {"r-1"};
  spread_news();
}

/// It may be unsafe. A newcomer has the folder and the address of the next machine.
Wish Nemesis::draw_wish() {
  Wish wish = fleet_.latest().renewal();
  wish.accepts_site_loss = true;
  Cluster& cluster = wish.cluster;
  size_t place = random_.below(cluster.members.size());
  enum Change : uint8_t { reshare, remove, add, replace };
  const Change change = pick(random_, {reshare, remove, add, replace});
  if (change == remove) {
    cluster.members.erase(cluster.members.begin() + static_cast<ptrdiff_t>(place));
    wish.controls.erase(wish.controls.begin() + static_cast<ptrdiff_t>(place));
  } else if (change == add) {
    Member member{.id = NodeId(1), .name = fmt::format("n{}", fleet_.next_id()), .trusted = random_.chance(0.3)};
    member.provider = member.name;
    member.x = static_cast<uint8_t>(1 + random_.below(255));
    while (cluster.find(member.id) != nullptr) ++member.id;
    place = cluster.members.size();
    cluster.members.push_back(std::move(member));
    wish.controls.emplace_back();
  }
  if (change == add || change == replace) {
    cluster.members[place].folder = {static_cast<uint8_t>(fleet_.next_id())};
    wish.controls[place] = sim::address_of(fleet_.next_id());
  }
  if (random_.chance(0.3)) cluster.threshold = pick<uint8_t>(random_, {1, 2, 2, 3, 3});
  if (random_.chance(0.5))
    cluster.quorums = sim::draw_quorums(random_, std::max<size_t>(cluster.voters().size(), 1), cluster.threshold);
  return wish;
}

/// The operator's rule: the log cannot be in use among voters of which none would be asked before a blank one begins.
/// With no fault, the newcomers hear of it before any dealer has their addresses.
bool Nemesis::keeps_a_witness(const Cluster& next) const {
  if (ledger_.any_applied() && plan_.faults.empty() && !plan_.duels) return true;
  const bool all_trusted = next.trusted().contains_all(next.voters());
  return std::ranges::none_of(fleet_.charters, [&](const Charter& earlier) {
    NodeSet unasked = earlier.cluster.voters();
    for (const Member& member : next.members) {
      if (member.votes() && (all_trusted || !member.trusted) && earlier.holder_of(member.folder) != nullptr)
        unasked.remove(member.id);
    }
    return failures_left(earlier.cluster, unasked).has_value();
  });
}

/// The sealed log activates a charter whatever the partitioned one is doing.
void Nemesis::change_epoch() {
  for (int tries = 0; tries < 10; ++tries) {
    const Wish wish = draw_wish();
    if (find_layout_fault(wish.cluster, SiteLoss::accepted) || !fleet_.within_budget(wish.cluster) ||
        !keeps_a_witness(wish.cluster))
      continue;
    const Cluster& before = fleet_.latest().cluster;
    try {
      fleet_.charters.push_back(next_charter(fleet_.latest(), fleet_.fences, wish));
    } catch (const Error&) {
      continue;
    }
    const Charter& charter = fleet_.latest();
    fleet_.narrate("epoch {} is activated: {}", charter.epoch().value, sim::text_of(charter.cluster));
    fleet_.record.count(Tally::epochs);
    if (before.threshold != charter.cluster.threshold) fleet_.record.count(Tally::new_thresholds);
    for (const Member& member : before.members) {
      if (charter.holder_of(member.folder) == nullptr) fleet_.record.count(Tally::members_left);
    }
    for (const Member& member : charter.cluster.members) {
      if (member.folder[0] != fleet_.next_id()) continue;
      fleet_.record.count(Tally::members_joined);
      fleet_.start(fleet_.add(member, charter));
    }
    return spread_news();
  }
}

void Nemesis::spread_news() {
  const auto longest = pick<Duration>(random_, {2ms, 50ms, 300ms});
  for (Machine& machine : fleet_.machines)
    after(up_to(random_, longest), [this, &machine, &charter = fleet_.latest()] { fleet_.inform(machine, charter); });
}

void Nemesis::relent() {
  cease();
  for (Machine& machine : fleet_.machines) {
    revive(machine);
    fleet_.inform(machine, fleet_.latest());
  }
}

}  // namespace sherd::partition::simulated
