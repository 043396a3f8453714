#include "tests/simulator/operator.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "protocol/layout/safety.hpp"
#include "protocol/quorums.hpp"

namespace sherd::sim {
namespace {

constexpr size_t most_newcomers = 6;

bool holds_seed(Host& host, const Charter& charter) {
  try {
    const Page log = host.stored_log(charter);
    Slot through = log.floor.slot;
    for (const StoredEntry& entry : log.entries) {
      if (entry.header.slot() == through + 1) ++through;
    }
    return through >= charter.seed_end;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Operator::Operator(Fleet& fleet, Ledgers& ledgers) : fleet_(fleet), ledgers_(ledgers), random_(fleet.random) {
  ledgers_.on_activated(fleet.latest);
  if (fleet.plan.longest_routine != 0s) act_at_ = fleet.now() + 90ms;
}

void Operator::step() {
  if (fleet_.now() < act_at_) return;
  act_at_ = fleet_.now() + 10ms;
  // A deposed leader that does not know it yet will do as well.
  std::vector<Machine*> leaders;
  for (Machine& machine : fleet_.machines) {
    if (machine.host.charter() != nullptr && machine.sound() && machine.host.status().role == Role::leader)
      leaders.push_back(&machine);
  }
  if (leaders.empty()) return;
  act_at_ = fleet_.now() + up_to(random_, fleet_.plan.longest_routine);

  Machine& other = fleet_.machines[random_.below(fleet_.machines.size())];
  if (other.host.charter() == nullptr || !other.host.member().may_lead() || random_.chance(0.6))
    return change(*leaders[random_.below(leaders.size())]);
  fleet_.narrate("{} is asked to lead", other.host.name());
  if (other.host.node().steward().take_the_lead(fleet_.now()).empty()) fleet_.record.count(Tally::transfers);
  other.wake_at = fleet_.now();
}

/// Those that are of no more use come first.
size_t Operator::draw_place(const Cluster& cluster) {
  for (const Machine& machine : fleet_.machines) {
    const auto member = std::ranges::find(cluster.members, machine.host.member().folder, &Member::folder);
    if (!machine.sound() && member != cluster.members.end() && random_.chance(0.7))
      return static_cast<size_t>(member - cluster.members.begin());
  }
  return random_.below(cluster.members.size());
}

Operator::Idea Operator::draw_idea(const Charter& charter, bool recovered_leads) {
  Idea idea{charter.renewal()};
  Wish& wish = idea.wish;
  std::vector<Member>& members = wish.cluster.members;
  const size_t place = draw_place(charter.cluster);
  const uint64_t kind = random_.below(5);
  if (kind == 0) {
    members.erase(members.begin() + static_cast<ptrdiff_t>(place));
    wish.controls.erase(wish.controls.begin() + static_cast<ptrdiff_t>(place));
  } else if (kind == 1) {
    Member member{.id = NodeId(1),
                  .name = fmt::format("n{}", fleet_.machines.size()),
                  .trusted = random_.chance(0.4),
                  .provider = member.name};
    while (wish.cluster.find(member.id) != nullptr) ++member.id;
    member.x = member.trusted && random_.chance(0.2) ? 0 : static_cast<uint8_t>(1 + random_.below(255));
    idea.place = members.size();
    members.push_back(std::move(member));
    wish.controls.emplace_back();
  } else if (kind <= 3) {
    idea.place = place;
  }
  if (idea.place) {
    members[*idea.place].folder = {UINT8_MAX};
    wish.controls[*idea.place] = address_of(UINT8_MAX);
  }
  if (random_.chance(0.3)) wish.cluster.threshold = pick<uint8_t>(random_, {1, 2, 2, 3, 3});
  if (random_.chance(0.3))
    wish.cluster.scheme = pick(random_, {SchemePolicy::shamir, SchemePolicy::ssms, SchemePolicy::automatic});
  if (random_.chance(0.5))
    wish.cluster.quorums =
        draw_quorums(random_, std::max<size_t>(wish.cluster.voters().size(), 1), wish.cluster.threshold);
  wish.accepts_site_loss = !fleet_.plan.has(Fault::site_loss);
  wish.retires_recovered = (recovered_leads || !charter.fences.empty()) && random_.chance(0.5);
  return idea;
}

bool Operator::is_prudent(const Idea& idea, Machine& leader) {
  if (idea.place && fleet_.machines.size() >= fleet_.plan.cluster.members.size() + most_newcomers) return false;
  try {
    next_charter(*leader.host.charter(), leader.host.node().steward().details().fences, idea.wish);
  } catch (const Error&) {
    return false;
  }
  const Cluster& cluster = idea.wish.cluster;
  if (fleet_.plan.has(Fault::site_loss) && cluster.threshold == 1) return false;
  const auto is_recovered = [](const Machine& machine) {
    return machine.host.config.self == recovery_seat && machine.sound();
  };
  const auto recovered = std::ranges::find_if(fleet_.machines, is_recovered);
  return fleet_.within_budget(
      cluster, idea.wish.retires_recovered && recovered != fleet_.machines.end() ? &*recovered : nullptr);
}

void Operator::change(Machine& leader) {
  Steward& steward = leader.host.node().steward();
  for (int tries = 0; tries < 10; ++tries) {
    Idea idea = draw_idea(*leader.host.charter(), leader.host.config.self == recovery_seat);
    if (!is_prudent(idea, leader)) continue;
    Wish& wish = idea.wish;
    if (idea.place) fleet_.start(fleet_.add_newcomer(wish, *idea.place, Member(wish.cluster.members[*idea.place])));

    const std::string refusal = steward.begin_change(wish, fleet_.now());
    fleet_.narrate("{} is asked for epoch {}: {}. {}", leader.host.name(), wish.cluster.epoch.value,
                   text_of(wish.cluster), refusal);
    leader.wake_at = fleet_.now();
    if (!refusal.empty()) return;
    fleet_.record.count(Tally::changes_begun);
    fleet_.possible.push_back(wish.cluster);
    for (Machine& machine : fleet_.machines)
      machine.retiring |= wish.retires_recovered && machine.host.config.self == recovery_seat;
    return;
  }
}

void Operator::on_epoch(const Charter& charter) {
  Record& record = fleet_.record;
  const Charter before = std::exchange(fleet_.latest, charter);
  record.count(Tally::epochs);
  check_seed(charter);
  if (charter.cluster.threshold != before.cluster.threshold) record.count(Tally::new_thresholds);
  if (charter.retired != before.retired) record.count(Tally::retirements);
  for (const Member& member : charter.cluster.members)
    record.count(Tally::members_joined, before.holder_of(member.folder) == nullptr ? 1 : 0);
  for (const Member& member : before.cluster.members)
    record.count(Tally::members_left, charter.holder_of(member.folder) == nullptr ? 1 : 0);
  std::erase_if(fleet_.possible,
                [&](const Cluster& cluster) { return cluster.epoch == charter.epoch() && cluster != charter.cluster; });
}

void Operator::watch(Machine& machine) {
  Node& node = machine.host.node();
  const std::optional<Charter>& known = node.steward().known();
  if (!known) return;
  if (known->epoch() > fleet_.latest.epoch()) on_epoch(*known);
  if (const Charter* served = machine.host.charter(); served != nullptr && served->epoch() > machine.last_served) {
    ledgers_.on_activated(*served);
    machine.last_served = served->epoch();
    if (machine.first_served == Epoch{}) machine.first_served = served->epoch();
  }
  const bool held_shares =
      machine.first_served != Epoch{} && machine.first_served < known->epoch() && machine.host.member().votes();
  if (held_shares && erased_[machine.host.id] < known->epoch() && node.steward().details().tidings.erased)
    check_erasure(machine, *known);
}

void Operator::check_seed(const Charter& charter) {
  NodeSet holders;
  for (Machine& machine : fleet_.machines) {
    const Member* member = charter.holder_of(machine.host.member().folder);
    // A damaged disk may have held it.
    if (member != nullptr && (machine.damaged || holds_seed(machine.host, charter))) holders.add(member->id);
  }
  if (!Quorums(charter.cluster).is_q2(holders))
    fleet_.record.fail("epochs", "epoch {} was activated before a Q2 held its seed", charter.epoch().value);
}

void Operator::check_erasure(const Machine& machine, const Charter& charter) {
  // It may have held nothing since it last erased.
  const bool had_any = std::exchange(erased_[machine.host.id], charter.epoch()) <= machine.last_served;
  if (!had_any || machine.damaged) return;
  fleet_.record.count(Tally::erasures);
  NodeSet recorded;
  for (const Machine& each : fleet_.machines) {
    if (each.last_served >= charter.epoch() && charter.holder_of(each.host.member().folder) != nullptr)
      recorded.add(each.host.config.self);
  }
  if (charter.epoch() == fleet_.latest.epoch() && !Quorums(charter.cluster).is_q2(recorded)) {
    fleet_.record.fail("epochs", "{} erased its shares before a Q2 had recorded epoch {}", machine.host.name(),
                       charter.epoch().value);
  }
  const Epoch needed = std::min(charter.epoch(), fleet_.oldest_kit);
  std::erase_if(fleet_.possible, [&](const Cluster& cluster) { return cluster.epoch < needed; });
}

}  // namespace sherd::sim
