#include "tests/simulator/dealt/dealers.hpp"

#include "controlplane/line.hpp"
#include "tests/sim/client.hpp"

namespace sherd::sim::dealt {

Dealers::Dealers(Ground& ground)
    : ground_(ground),
      books_{Books('a', ground.setting, ground.random, ground.record),
             Books('b', ground.setting, ground.random, ground.record)} {
  for (size_t index = 0; index < ground.setting.dealers; ++index)
    seats.emplace_back().tenant = ground.random.chance(ground.setting.second_tenant) ? 1 : 0;
}

void Dealers::start(Seat& seat) {
  if (seat.running()) return;
  SeededRandomness& random = ground_.random;
  const Setting& setting = ground_.setting;
  seat.host = next_host_++;
  dealer::Settings settings{.tenant = seat.tenant == 0 ? "a" : "b",
                            .veil = random.chance(setting.veiled),
                            .deadline = setting.patient ? 5s : pick<Duration>(random, {60ms, 300ms, 1s}),
                            .coefficients = setting.tuning.coefficients};
  brief(settings);
  seat.seeds = settings.seeds;
  ground_.narrate("dealer {} starts for tenant {}{}", seat.host, settings.tenant, settings.veil ? ", veiled" : "");
  ground_.live_dealers[seat.host] = settings.tenant;
  seat.control = ground_.network.open_control(seat.host, {Authority::tenant, settings.tenant});
  seat.dealer = std::make_unique<dealer::Dealer>(*seat.control, random, settings);
  seat.wake_at = ground_.now();
  for (size_t index = 0; index < setting.clients_each; ++index)
    seat.clients.push_back({.conversation = seat.dealer->open(), .act_at = ground_.now() + up_to(random, 100ms)});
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
  ground_.narrate("dealer {} is killed", seat.host);
  ground_.record.count(Tally::dealers_killed);
  abandon_scripts(seat);
  ground_.live_dealers.erase(seat.host);
  seat.clients.clear();
  seat.dealer.reset();
  seat.control.reset();
  seat.paused = false;
}

void Dealers::hurry(Duration within) {
  if (winding_down_) return;
  hurried_until_ = ground_.now() + within + 1ms;
  for (Seat& seat : seats) {
    for (Client& client : seat.clients) client.act_at = ground_.now() + up_to(ground_.random, within);
  }
}

Instant Dealers::due(const Seat& seat) const {
  if (!seat.running() || seat.paused) return never;
  Instant earliest = std::min(seat.wake_at, ground_.network.due(seat.host));
  for (const Client& client : seat.clients) earliest = std::min(earliest, client.script ? never : client.act_at);
  return earliest;
}

Instant Dealers::deadline() const {
  Instant earliest = never;
  for (const Seat& seat : seats) earliest = std::min(earliest, due(seat));
  return earliest;
}

void Dealers::step() {
  const Instant now = ground_.now();
  for (Seat& seat : seats) {
    if (due(seat) > now) continue;
    ground_.network.attend(seat.host);
    for (Client& client : seat.clients) {
      if (!client.script && client.act_at <= now) submit(seat, client);
    }
    seat.wake_at = seat.dealer->poll(now) ? now : seat.dealer->deadline();
    on_polled();
    for (Client& client : seat.clients) collect(seat, client);
  }
}

void Dealers::submit(Seat& seat, Client& client) {
  Books& books = books_.at(seat.tenant);
  const bool plain = ground_.setting.calm || (ground_.now() < hurried_until_ && ground_.random.chance(0.7));
  client.script = winding_down_ ? books.survey() : plain ? books.plain_write() : books.draw();
  client.surveying = winding_down_;
  client.began = ++ticks_;
  client.began_at = ground_.now();
  on_submitted();
  for (const std::vector<std::string>& command : client.script->commands)
    client.conversation->submit(std::vector<std::string_view>(command.begin(), command.end()), ground_.now());
}

void Dealers::collect(Seat& seat, Client& client) {
  const std::string_view all = client.conversation->replies();
  if (all.empty()) return;
  for (std::string_view rest = all; !rest.empty();) client.replies.push_back(take_reply(rest).value());
  client.conversation->consume(all.size());
  seat.wake_at = ground_.now();
  if (client.replies.size() == client.script.value().commands.size()) conclude(seat, client);
}

void Dealers::conclude(const Seat& seat, Client& client) {
  const Setting& setting = ground_.setting;
  const Script script = std::exchange(client.script, std::nullopt).value();
  const std::vector<std::string> replies = std::exchange(client.replies, {});
  const Duration took = ground_.now() - client.began_at;
  for (size_t index = 0; index < replies.size() && ground_.narrate.verbose(); ++index) {
    const std::vector<std::string>& command = script.commands[index];
    if (index != 0 && command == script.commands[index - 1] && replies[index] == replies[index - 1]) continue;
    std::string words;
    for (const std::string& word : command) words += fmt::format(" {:.26}", word);
    ground_.narrate("dealer {}, in {} ms:{} -> {:.90}", seat.host, took / 1ms, words, safe_to_log(replies[index]));
  }
  script.judge(replies, {client.began, ++ticks_});
  on_concluded(took);
  client.surveyed = client.surveying && std::ranges::none_of(replies, is_error);
  const bool eager = winding_down_ || (!setting.calm && ground_.random.chance(0.3));
  client.act_at = client.surveyed ? never : ground_.now() + (eager ? 0s : up_to(ground_.random, setting.longest_rest));
}

void Dealers::wind_down() {
  winding_down_ = true;
  for (Seat& seat : seats) {
    if (is_stranded(seat)) kill(seat);
    seat.paused = false;
    start(seat);
    seat.clients.front().surveyed = false;
    for (Client& client : seat.clients) client.act_at = &client == seat.clients.data() ? ground_.now() : never;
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

}  // namespace sherd::sim::dealt
