#include "tests/simulator/partitioned/dealers.hpp"

namespace sherd::partition::simulated {
namespace {

/// To the voters, their votes to the leader, and the outcome.
constexpr int fast_delays = 3;
/// The leader first hears who holds the shares, and then proposes.
constexpr int classic_delays = 5;

}  // namespace

Dealers::Dealers(Fleet& fleet)
    : fleet_(fleet),
      books_{Books('a', fleet.plan, fleet.random, fleet.record), Books('b', fleet.plan, fleet.random, fleet.record)} {
  for (size_t index = 0; index < fleet.plan.dealers; ++index)
    seats.emplace_back().tenant = fleet.random.chance(fleet.plan.second_tenant) ? 1 : 0;
}

void Dealers::start(Seat& seat) {
  if (seat.running()) return;
  SeededRandomness& random = fleet_.random;
  const Plan& plan = fleet_.plan;
  const Charter& charter = fleet_.latest();
  seat.host = next_host_++;
  seat.seeds.clear();
  for (const Member& member : charter.cluster.members)
    seat.seeds.push_back({member.name, charter.posting(member.id).control});
  const dealer::Settings settings{.seeds = seat.seeds,
                                  .tenant = seat.tenant == 0 ? "a" : "b",
                                  .veil = random.chance(plan.veiled),
                                  .deadline = plan.patient ? 5s : pick<Duration>(random, {60ms, 300ms, 1s}),
                                  .coefficients = plan.tuning.coefficients};
  fleet_.narrate("dealer {} starts for tenant {}{}", seat.host, settings.tenant, settings.veil ? ", veiled" : "");
  fleet_.live_dealers[seat.host] = tenant_named(settings.tenant);
  seat.control = fleet_.network.open_control(seat.host, {Authority::tenant, settings.tenant});
  seat.dealer = std::make_unique<dealer::Dealer>(*seat.control, random, settings);
  seat.wake_at = fleet_.now();
  for (size_t index = 0; index < plan.clients_each; ++index)
    seat.clients.push_back({.conversation = seat.dealer->open(), .act_at = fleet_.now() + up_to(random, 100ms)});
}

void Dealers::abandon_scripts(Seat& seat) {
  for (Client& client : seat.clients) {
    if (!client.script) continue;
    client.replies.resize(client.script->commands.size(), "-UNCERTAIN");
    conclude(seat, client);
  }
}

void Dealers::kill(Seat& seat) {
  if (!seat.running()) return;
  fleet_.narrate("dealer {} is killed", seat.host);
  fleet_.record.count(Tally::dealers_killed);
  abandon_scripts(seat);
  fleet_.live_dealers.erase(seat.host);
  seat.clients.clear();
  seat.dealer.reset();
  seat.control.reset();
  seat.paused = false;
}

void Dealers::hurry(Duration within) {
  if (winding_down_) return;
  hurried_until_ = fleet_.now() + within + 1ms;
  for (Seat& seat : seats) {
    for (Client& client : seat.clients) client.act_at = fleet_.now() + up_to(fleet_.random, within);
  }
}

Instant Dealers::due(const Seat& seat) const {
  if (!seat.running() || seat.paused) return never;
  Instant earliest = std::min(seat.wake_at, fleet_.network.due(seat.host));
  for (const Client& client : seat.clients) earliest = std::min(earliest, client.script ? never : client.act_at);
  return earliest;
}

Instant Dealers::deadline() const {
  Instant earliest = never;
  for (const Seat& seat : seats) earliest = std::min(earliest, due(seat));
  return earliest;
}

void Dealers::step() {
  const Instant now = fleet_.now();
  for (Seat& seat : seats) {
    if (due(seat) > now) continue;
    fleet_.network.attend(seat.host);
    for (Client& client : seat.clients) {
      if (!client.script && client.act_at <= now) submit(seat, client);
    }
    seat.wake_at = seat.dealer->poll(now) ? now : seat.dealer->deadline();
    on_polled();
    for (Client& client : seat.clients) collect(seat, client);
  }
}

/// The first write also registers a session, and makes the tenant's key.
int Dealers::delays_due() const {
  if (!fleet_.plan.calm || !any_written_ || winding_down_) return 0;
  if (!fleet_.plan.tuning.fast_rounds) return classic_delays;
  const auto is_fast = [](const Machine& each) { return each.replica() != nullptr && each.replica()->in_fast_round(); };
  return any_timed_ || std::ranges::any_of(fleet_.machines, is_fast) ? fast_delays : 0;
}

void Dealers::submit(Seat& seat, Client& client) {
  Books& books = books_.at(seat.tenant);
  const bool plain = fleet_.plan.calm || (fleet_.now() < hurried_until_ && fleet_.random.chance(0.7));
  client.script = winding_down_ ? books.survey() : plain ? books.plain_write() : books.draw();
  client.surveying = winding_down_;
  client.began = ++ticks_;
  client.began_at = fleet_.now();
  client.delays = delays_due();
  for (const std::vector<std::string>& command : client.script->commands)
    client.conversation->submit(std::vector<std::string_view>(command.begin(), command.end()), fleet_.now());
}

void Dealers::collect(Seat& seat, Client& client) {
  const std::string_view all = client.conversation->replies();
  if (all.empty()) return;
  for (std::string_view rest = all; !rest.empty();) client.replies.push_back(sim::take_reply(rest).value());
  client.conversation->consume(all.size());
  seat.wake_at = fleet_.now();
  if (client.replies.size() == client.script.value().commands.size()) conclude(seat, client);
}

void Dealers::conclude(const Seat& seat, Client& client) {
  const Plan& plan = fleet_.plan;
  const Script script = std::exchange(client.script, std::nullopt).value();
  const std::vector<std::string> replies = std::exchange(client.replies, {});
  const Duration took = fleet_.now() - client.began_at;
  for (size_t index = 0; index < replies.size() && fleet_.narrate.verbose(); ++index) {
    const std::vector<std::string>& command = script.commands[index];
    if (index != 0 && command == script.commands[index - 1] && replies[index] == replies[index - 1]) continue;
    std::string words;
    for (const std::string& word : command) words += fmt::format(" {:.26}", word);
    fleet_.narrate("dealer {}, in {} ms:{} -> {:.90}", seat.host, took / 1ms, words, safe_to_log(replies[index]));
  }
  script.judge(replies, {client.began, ++ticks_});
  any_written_ = true;

  if (client.delays != 0) {
    // The rest is the turns of the loops.
    if (took < client.delays * plan.delay || took > client.delays * plan.delay + plan.delay / 4)
      fleet_.record.fail("delays", "a write took {} us, and not {} delays of {} us", took / 1us, client.delays,
                         plan.delay / 1us);
    fleet_.record.count(client.delays == fast_delays ? Tally::three_delays : Tally::five_delays);
    any_timed_ = true;
  }
  client.surveyed = client.surveying && std::ranges::none_of(replies, is_error);
  const bool eager = winding_down_ || (!plan.calm && fleet_.random.chance(0.3));
  client.act_at = client.surveyed ? never : fleet_.now() + (eager ? 0s : up_to(fleet_.random, plan.longest_rest));
}

void Dealers::wind_down() {
  winding_down_ = true;
  if (fleet_.plan.calm && !any_timed_) fleet_.record.fail("delays", "no write took the path that it should have");
  const auto is_still_there = [&](const dealer::Seed& seed) {
    const Machine& machine = fleet_.machine(seed.control.port);
    const Member* member = fleet_.latest().holder_of(machine.member.folder);
    return machine.sound() && member != nullptr && member->votes();
  };
  for (Seat& seat : seats) {
    if (std::ranges::none_of(seat.seeds, is_still_there)) kill(seat);
    seat.paused = false;
    start(seat);
    for (Client& client : seat.clients) client.act_at = &client == seat.clients.data() ? fleet_.now() : never;
  }
}

std::string Dealers::find_unserved() const {
  for (const Seat& seat : seats) {
    if (!seat.clients.front().surveyed)
      return fmt::format("dealer {} is not served: {}", seat.host, seat.dealer->obstacle());
  }
  return {};
}

void Dealers::check() const {
  for (const Books& books : books_) books.check();
}

}  // namespace sherd::partition::simulated
