#include "tests/simulator/crdt/callers.hpp"

#include "controlplane/framing.hpp"
#include "tests/sim/toy_paillier.hpp"

namespace sherd::crdt::simulated {
namespace {

namespace paillier = sim::toy_paillier;

constexpr size_t most_open = 8;

bool spends(Verb verb) { return verb == Verb::spend || verb == Verb::transfer; }

Type type_of_update(Verb verb) {
  using enum Type;
  return std::array{last_writer, multi_value, set, set, counter, bounded, bounded, bounded, bounded}.at(
      static_cast<size_t>(verb));
}

}  // namespace

Callers::Callers(Fleet& fleet, Ledger& ledger) : fleet_(fleet), ledger_(ledger), random_(fleet.random) {
  for (size_t index = 0; index < fleet.plan.dealers; ++index) {
    Seat& seat = seats.emplace_back();
    seat.host = static_cast<HostId>(Fleet::first_dealer + index);
    seat.tenant = fleet.live_dealers[seat.host] = random_.chance(fleet.plan.second_tenant) ? "b" : "a";
    seat.control = fleet.network.open_control(seat.host, {Authority::tenant, seat.tenant});
    seat.act_at = fleet.now();
    move(seat, fleet.any_machine());
  }
}

void Callers::move(Seat& seat, Machine& machine) {
  fleet_.narrate("dealer {} of tenant {} turns to {}", seat.host, seat.tenant, machine.name);
  seat.session =
      &ledger_.begin_session(machine, {partition::tenant_named(seat.tenant), random_.draw<partition::DealerToken>()});
  seat.line = {};
  seat.resumes = false;
  seat.open.clear();
  seat.answers.clear();
  seat.acknowledged = 0;
  seat.dial_at = fleet_.now();
}

Order Callers::draw_order() {
  using enum Verb;
  const Plan& plan = fleet_.plan;
  Order order{random_.chance(plan.thrift) || random_.chance(0.2)
                  ? pick(random_, {create_bound, gain, gain, spend, spend, spend, transfer, transfer})
                  : pick(random_, {set, set, multi_set, multi_set, add_member, add_member, remove_member, increment,
                                   increment})};
  const bool is_contested = random_.chance(0.02);
  order.object = is_contested ? contested_object : object_of(type_of_update(order.verb), random_.below(plan.registers));
  order.amount =
      static_cast<int64_t>(1 + random_.below(1000)) * (order.verb == increment && random_.chance(0.4) ? -1 : 1);
  if (spends(order.verb) && random_.chance(0.6)) order.amount = INT64_MAX;
  order.member = {pick(random_, {'a', 'a', 'b'}), pick(random_, {'1', '2'})};
  order.receiver = &fleet_.any_machine();
  return order;
}

void Callers::act(Seat& seat) {
  seat.act_at = fleet_.now() + up_to(random_, fleet_.plan.longest_rest);
  for (auto count = pick(random_, {1, 1, 2, 4}); count != 0 && seat.open.size() < most_open; --count)
    submit(seat, draw_order());
}

void Callers::submit(Seat& seat, const Order& order) {
  Call call{spends(order.verb) ? Verb::rights : order.verb, {order.object}};
  if (call.verb == Verb::set || call.verb == Verb::multi_set || call.verb == Verb::create_bound) {
    const size_t padding = call.verb == Verb::create_bound ? 0 : random_.below(fleet_.plan.longest_padding + 1);
    call.value = Bytes::copy_of(bytes_of(fmt::format("{:<{}}", ++values_, 8 + padding)));
  } else if (call.verb == Verb::add_member || call.verb == Verb::remove_member) {
    call.value = Bytes::copy_of(bytes_of(order.member));
  } else if (is_update(call.verb)) {
    call.value = paillier::encrypt(order.amount);
  }
  enqueue(seat, order, std::move(call));
}

void Callers::enqueue(Seat& seat, const Order& order, Call call) {
  Open& open = seat.open.emplace_back(Open{order, std::move(call)});
  if (!is_update(open.call.verb)) return;
  Ledger::Session& session = *seat.session;
  const Type type = type_of_update(order.verb);
  const auto part = static_cast<uint8_t>(type == Type::set ? order.member[0] % cells_of_a_set : 0);
  Update& update = session.updates.emplace_back(
      Update{order.verb, {session.key.tenant, open.call.tag, type, part}, open.call.value});
  if (order.verb >= Verb::increment && order.verb != Verb::create_bound)
    update.amount = paillier::decrypt(update.value);
  if (type == Type::bounded) update.holder = holder_of(session.machine->member.folder);
  if (order.verb == Verb::transfer) update.receiver = holder_of(order.receiver->member.folder);
  update.session = session.number;
  open.update = &update;
}

Instant Callers::due(const Seat& seat) const {
  if (seat.paused) return never;
  const Instant own = seat.line.channel == nullptr                    ? seat.dial_at
                      : seat.welcomed && seat.sent < seat.open.size() ? fleet_.now()
                                                                      : std::min(seat.ping_at, seat.line.deadline());
  return std::min({own, seat.act_at, fleet_.network.due(seat.host)});
}

Instant Callers::deadline() const {
  Instant earliest = never;
  for (const Seat& seat : seats) earliest = std::min(earliest, due(seat));
  return earliest;
}

void Callers::step() {
  for (Seat& seat : seats) {
    if (due(seat) > fleet_.now()) continue;
    fleet_.network.attend(seat.host);
    if (seat.act_at <= fleet_.now()) act(seat);
    if (seat.line.channel == nullptr && seat.dial_at <= fleet_.now()) dial(seat);
    if (seat.line.channel != nullptr) poll(seat);
  }
}

void Callers::dial(Seat& seat) {
  seat.line.open(seat.control->connect(sim::address_of(seat.session->machine->id)), fleet_.now());
  seat.line.channel->set_frame_limit(answers_frame_bytes);
  send_on(*seat.line.channel,
          partition::Greeting{.from = partition::ReplicaGreeting{seat.session->key.token, {}, seat.resumes}});
  seat.welcomed = false;
  seat.sent = 0;
  seat.ping_at = never;
}

void Callers::poll(Seat& seat) {
  ControlChannel& channel = *seat.line.channel;
  while (const std::optional<ToDealer> message = receive_on<ToDealer>(channel)) {
    if (loading_ && random_.chance(fleet_.plan.fickleness)) {
      channel.close("it is fickle");
      break;
    }
    if (const auto* welcome = std::get_if<Welcome>(&*message)) {
      on_welcome(seat, *welcome);
      if (!welcome->intact) return;
    } else {
      for (const Answer& answer : std::get<Answers>(*message).answers) on_answer(seat, answer);
    }
  }
  if (seat.welcomed && (seat.sent < seat.open.size() || seat.ping_at <= fleet_.now())) send(seat);
  channel.flush();
  seat.line.watch(fleet_.now());
  const std::string reason = channel.closed();
  if (reason.empty()) return;
  fleet_.narrate("dealer {} loses {}: {}", seat.host, seat.session->machine->name, reason);
  const bool is_dismissed = reason.starts_with("it refuses: this node is ");
  if (reason.starts_with("it refuses") && !is_dismissed)
    fleet_.record.fail("replies", "{}: {}", seat.session->machine->name, reason);
  seat.line = {};
  if (loading_ && (is_dismissed || seat.session->machine->gone)) move(seat, fleet_.any_machine());
  seat.dial_at = fleet_.now() + up_to(random_, 40ms);
}

void Callers::send(Seat& seat) {
  Calls calls{seat.acknowledged + 1, seat.acknowledged, paillier::modulus()};
  for (size_t index = 0; index < seat.open.size(); ++index) {
    const Open& open = seat.open[index];
    if (index >= seat.sent) calls.calls.push_back(open.call);
    if (open.update == nullptr) continue;
    calls.first += index < seat.sent ? 1 : 0;
    if (index >= seat.sent && open.update->status) fleet_.record.count(Feat::repeated);
  }
  seat.sent = seat.open.size();
  seat.ping_at = fleet_.now() + 500ms;
  send_on(*seat.line.channel, calls);
}

void Callers::on_welcome(Seat& seat, const Welcome& welcome) {
  seat.welcomed = seat.resumes = true;
  seat.ping_at = fleet_.now() + 500ms;
  if (welcome.intact) return;
  Machine& machine = *seat.session->machine;
  fleet_.narrate("dealer {} has lost its session", seat.host);
  fleet_.record.count(Feat::session_lost);
  if (!machine.damaged) fleet_.record.fail("durability", "{} has forgotten a session", machine.name);
  move(seat, machine);
}

void Callers::on_answer(Seat& seat, const Answer& answer) {
  if (seat.sent == 0) return fleet_.record.fail("replies", "dealer {} gets an answer to no call", seat.host);
  const Open open = std::move(seat.open.front());
  seat.open.pop_front();
  --seat.sent;
  const Order& order = open.order;
  fleet_.narrate("dealer {} at {}: verb {} on {} with {} -> status {}", seat.host, seat.session->machine->name,
                 static_cast<int>(open.call.verb), order.object, open.update != nullptr ? open.update->amount : 0,
                 static_cast<int>(answer.status));
  judge(seat, open, answer.status);
  if (open.update != nullptr) {
    ++seat.acknowledged;
    ledger_.on_answered(*open.update, answer.status);
  }
  if (answer.status == Status::conflict) return submit(seat, order);
  const bool may_spend = open.call.verb == Verb::rights && spends(order.verb) && !answer.values.empty();
  const int64_t amount = may_spend ? std::min(order.amount, paillier::decrypt(answer.values.front())) : 0;
  if (amount > 0) {
    const bool gives = order.verb == Verb::transfer;
    enqueue(seat, order,
            {order.verb, open.call.tag, paillier::encrypt(-amount), gives ? paillier::encrypt(amount) : Bytes(),
             gives ? order.receiver->name : "", answer.guard});
    on_spending(*seat.session->machine);
  } else if (!loading_) {
    seat.answers.push_back(answer);
  }
}

void Callers::judge(const Seat& seat, const Open& open, Status status) {
  const Verb verb = open.call.verb;
  sim::Record& record = fleet_.record;
  const auto expect = [&](bool has_cause, auto tally) {
    record.count(tally);
    if (!has_cause)
      record.fail("replies", "verb {} gets status {} for no cause", static_cast<int>(verb), static_cast<int>(status));
  };
  switch (status) {
    case Status::done:
      if (spends(verb)) record.count(verb == Verb::spend ? Feat::spend : Feat::transfer);
      return record.count(is_update(verb) ? Tally::writes : Tally::reads);
    case Status::unchanged:
      return expect(verb == Verb::add_member || verb == Verb::remove_member || verb == Verb::create_bound,
                    Tally::writes);
    case Status::wrong_type:
      return expect(open.order.object == contested_object, Feat::wrong_type);
    case Status::conflict:
      return expect(spends(verb), Feat::conflict);
    case Status::out_of_memory:
      return expect(fleet_.plan.tuning.crdt_memory < MiB, Feat::out_of_memory);
    case Status::disk_full:
      return expect(fleet_.plan.has(Fault::full_disk), Tally::refused_for_space);
    case Status::unsure_of_rights:
      return expect(seat.session->machine->damaged, Feat::unsure);
    case Status::not_created:
      return expect(verb == Verb::rights || verb == Verb::gain || (spends(verb) && seat.session->machine->damaged),
                    Tally::reads);
    default:
      return expect(status == Status::no_such_node && verb == Verb::transfer, Tally::reads);
  }
}

void Callers::end_load() {
  loading_ = false;
  for (Seat& seat : seats) {
    seat.paused = false;
    seat.act_at = never;
  }
}

}  // namespace sherd::crdt::simulated
