// One seed of the CRDTs: load and faults, a node on its own, and then healing.
#include "tests/simulator/run.hpp"

#include "tests/sim/toy_paillier.hpp"
#include "tests/simulator/crdt/nemesis.hpp"

namespace sherd::crdt::simulated {
namespace {

/// Several times the longest timer in a node.
constexpr Duration healing_patience = 30s;

bool have_same_cells(const Store& one, const Store& other) {
  return std::ranges::equal(one.cells(), other.cells(), [](const auto& left, const auto& right) {
    return left.first == right.first && left.second.cell == right.second.cell;
  });
}

/// What a read of the whole object should give. For a counter it is the sum.
std::multiset<std::string> contents_of(const Store& store, TenantId tenant, uint8_t object) {
  std::set<std::string> values;
  for (const auto& [key, kept] : store.cells()) {
    if (key.tenant != tenant || key.tag != Tag{object}) continue;
    if (key.type == Type::last_writer) values.emplace(text_of(kept.cell.stamped.value().value.view()));
    for (const Member& member : kept.cell.members) values.emplace(text_of(member.value.view()));
    int64_t sum = 0;
    for (const auto& [holder, amount] : rights_in(kept.cell)) sum += amount;
    if (!kept.cell.rows.empty()) values.emplace(text_of(sim::toy_paillier::encrypt(sum).view()));
  }
  return {values.begin(), values.end()};
}

class Run {
 public:
  Run(const Plan& plan, uint64_t seed, sim::Record& record, bool verbose)
      : record_(record), fleet_(plan, seed, record, verbose) {
    fleet_.on_started = [this](Machine& machine) { ledger_.on_started(machine); };
    fleet_.on_polled = [this](Machine& machine) {
      ledger_.watch(machine);
      nemesis_.watch(machine);
    };
    callers_.on_spending = [this](Machine& machine) { nemesis_.on_spending(machine); };
  }

  void play() {
    fleet_.narrate("{}", fleet_.plan.text());
    for (Machine& machine : fleet_.machines) fleet_.start(machine);
    run_for(fleet_.plan.length);
    callers_.end_load();
    Machine& chosen = fleet_.any_machine();
    if (fleet_.is_member(chosen) && !chosen.damaged && fleet_.random.chance(0.3)) check_lone_node(chosen);
    nemesis_.relent();
    check_convergence();
    if (serves(chosen)) check_reads(chosen);
    for (const Machine& machine : fleet_.machines) fleet_.tally(machine);
  }

 private:
  void run_for(Duration length) {
    for (const Instant end = fleet_.now() + length; fleet_.now() < end && !record_.failed();) {
      fleet_.step(std::min({end, callers_.deadline(), nemesis_.deadline()}));
      callers_.step();
      nemesis_.step();
    }
  }

  /// Runs until `find_lack` finds none, and otherwise gives the last.
  std::string await(const std::function<std::string()>& find_lack) {
    const Instant limit = fleet_.now() + healing_patience;
    std::string lack;
    while (!record_.failed() && !(lack = find_lack()).empty() && fleet_.now() < limit) run_for(50ms);
    return lack;
  }

  bool serves(const Machine& machine) const { return machine.running() && fleet_.is_member(machine); }

  /// Empty if the run has failed.
  std::vector<Answer> ask(Machine& machine, const std::vector<Order>& orders) {
    Callers::Seat& seat = callers_.seats.front();
    callers_.move(seat, machine);
    for (const Order& order : orders) callers_.submit(seat, order);
    if (!await([&] { return seat.open.empty() ? "" : "unanswered"; }).empty())
      record_.fail("availability", "{} does not answer", machine.name);
    return record_.failed() ? std::vector<Answer>() : seat.answers;
  }

  void check_lone_node(Machine& machine) {
    nemesis_.leave_alone(machine);
    // It takes a while to find that its disk has room again.
    run_for(fleet_.plan.has(Fault::full_disk) ? 2s : 0s);
    const auto unused = [](Type type) { return object_of(type, objects_of_a_type - 1); };
    const std::vector<Order> orders{
        {Verb::set, unused(Type::last_writer)},         {Verb::multi_set, unused(Type::multi_value)},
        {Verb::add_member, unused(Type::set), 0, "a1"}, {Verb::increment, unused(Type::counter), -3},
        {Verb::create_bound, unused(Type::bounded)},    {Verb::gain, unused(Type::bounded), 5},
        {Verb::spend, unused(Type::bounded), 5}};
    const std::vector<Answer> answers = ask(machine, orders);
    if (fleet_.plan.tuning.crdt_memory < MiB) return;
    record_.count(Feat::lone_node);
    if (std::cmp_not_equal(std::ranges::count(answers, Status::done, &Answer::status), orders.size()))
      record_.fail("availability", "{} refuses an update while it is alone", machine.name);
  }

  std::string find_divergence() const {
    const Machine* first = nullptr;
    for (const Machine& machine : fleet_.machines) {
      if (!serves(machine)) continue;
      if (std::string lost = ledger_.find_lost(machine); !lost.empty()) return lost;
      if (first == nullptr) first = &machine;
      const Store& one = first->store() != nullptr ? *first->store() : asleep_;
      const Store& other = machine.store() != nullptr ? *machine.store() : asleep_;
      if (!have_same_cells(one, other)) return fmt::format("{} and {} differ", first->name, machine.name);
    }
    return {};
  }

  std::string find_laggard() const {
    const auto is_down = [&](const Machine& machine) { return fleet_.is_member(machine) && !machine.running(); };
    if (std::ranges::any_of(fleet_.machines, is_down)) return {};
    for (const Callers::Seat& seat : callers_.seats) {
      if (!seat.open.empty() && serves(*seat.session->machine))
        return fmt::format("dealer {} is not served", seat.host);
    }
    for (const Machine& machine : fleet_.machines) {
      if (machine.store() == nullptr) continue;
      if (serves(machine) && machine.store()->is_unsure()) return machine.name + " is still unsure of its rights";
      const bool may_be_shut_out = machine.member.trusted && !machine.fenced && !fleet_.fences.empty();
      if (machine.process->exchange.has_more_to_hand_over() && !may_be_shut_out)
        return machine.name + " has more to hand over";
    }
    return {};
  }

  void check_convergence() {
    const std::string lack = await([this] {
      const std::string laggard = find_laggard();
      return laggard.empty() ? find_divergence() : laggard;
    });
    if (lack.empty()) return;
    const std::string divergence = find_divergence();
    record_.fail(divergence.empty() ? "progress" : "convergence", "{} s after healing, {}", healing_patience / 1s,
                 divergence.empty() ? lack : divergence);
  }

  /// The cells have been held against the model, and reads are held against the cells. They may be changing still.
  void check_reads(Machine& machine) {
    std::vector<Order> orders;
    for (size_t index = 0; index < fleet_.plan.registers; ++index) {
      orders.insert(orders.end(), {{Verb::get, object_of(Type::last_writer, index)},
                                   {Verb::multi_get, object_of(Type::multi_value, index)},
                                   {Verb::members, object_of(Type::set, index)},
                                   {Verb::count, object_of(Type::counter, index)},
                                   {Verb::count, object_of(Type::bounded, index)}});
    }
    const TenantId tenant = callers_.seats.front().session->key.tenant;
    const std::string wrong = await([&]() -> std::string {
      const std::vector<Answer> answers = ask(machine, orders);
      for (size_t index = 0; index < answers.size(); ++index) {
        std::multiset<std::string> values;
        for (const Bytes& value : answers[index].values) values.emplace(text_of(value.view()));
        if (values != contents_of(*machine.store(), tenant, orders[index].object))
          return fmt::format("{} gives other values than object {} has", machine.name, orders[index].object);
      }
      return {};
    });
    if (!wrong.empty()) record_.fail("replies", "{}", wrong);
  }

  sim::Record& record_;
  Fleet fleet_;
  Ledger ledger_{fleet_};
  Callers callers_{fleet_, ledger_};
  Nemesis nemesis_{fleet_, callers_};
  Store asleep_;
};

}  // namespace
}  // namespace sherd::crdt::simulated

namespace sherd::sim {

Record run_crdt_seed(uint64_t seed, bool verbose) {
  SeededRandomness random(seed);
  const crdt::simulated::Plan plan(random);
  Record record;
  crdt::simulated::Run(plan, random.draw<uint64_t>(), record, verbose).play();
  return record;
}

Totals crdt_totals() {
  using enum Tally;
  Totals totals;
  for (const Tally tally : {writes,         reads,        refused_for_space,
                            checkpoints,    crashes,      interrupted_writes,
                            pauses,         partitions,   resets,
                            disk_stalls,    full_disks,   failed_writes,
                            corruptions,    fences,       epochs,
                            members_joined, members_left, retirements,
                            dealers_killed, replays})
    totals.emplace_back(static_cast<size_t>(tally), tally_names.at(static_cast<size_t>(tally)));
  auto number = static_cast<size_t>(count);
  for (const std::string_view name : crdt::simulated::feat_names) totals.emplace_back(number++, name);
  return totals;
}

}  // namespace sherd::sim
