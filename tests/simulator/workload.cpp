#include "tests/simulator/workload.hpp"

#include <charconv>

#include "tests/simulator/auditor.hpp"

namespace sherd::sim {
namespace {

constexpr size_t counter_key = 0;
constexpr size_t scratch_keys = 4;
/// What a value that nobody wrote is taken for.
constexpr uint64_t garbage = UINT32_MAX;

}  // namespace

Workload::Workload(Fleet& fleet) : fleet_(fleet), large_values_left_(fleet.plan.large_values) {
  for (size_t key = 0; key < 1 + fleet.plan.registers + scratch_keys; ++key) {
    keys_.push_back(fmt::format("{}{}", plaintext_mark, key));
  }
  history_.resize(keys_.size());
  for (size_t count = 0; count < fleet.plan.clients; ++count) users_.push_back({.send_at = fleet.now()});
}

void Workload::step() {
  for (User& user : users_) {
    if (user.client && (user.machine->stirred || !user.machine->host.running())) take_replies(user);
    if (fleet_.now() >= user.send_at) send_some(user);
  }
}

Instant Workload::deadline() const { return std::ranges::min_element(users_, {}, &User::send_at)->send_at; }

void Workload::hurry(Duration spread) {
  for (User& user : users_) user.send_at = std::min(user.send_at, fleet_.now() + up_to(fleet_.random, spread));
}

void Workload::probe(Machine& machine) {
  users_.push_back({.machine = &machine, .send_at = fleet_.now(), .probing = true, .probe_failed = true});
}

std::string Workload::unanswered_probe() const {
  for (const User& user : users_) {
    if (user.probing && fleet_.is_member(*user.machine) && (user.probe_failed || !user.outstanding.empty()))
      return user.machine->host.name();
  }
  return {};
}

void Workload::take_replies(User& user) {
  if (!user.client) return;
  while (const std::optional<std::string> reply = user.client->reply()) {
    // The node may be waiting for the room that reading has made.
    if (reply->size() > KiB) user.machine->wake_at = fleet_.now();
    if (user.outstanding.empty()) return fleet_.record.fail("replies", "one came unasked: {:.80}", *reply);
    judge(user, user.outstanding.front(), *reply);
    user.outstanding.pop_front();
  }
  if (user.client->disconnected() || !user.machine->host.running()) {
    user.probe_failed |= !user.outstanding.empty();
    user.client.reset();
    user.outstanding.clear();
  } else if (user.client->under_way()) {
    user.machine->wake_at = fleet_.now();
  }
}

void Workload::judge(User& user, const Command& command, const std::string& reply) {
  Record& record = fleet_.record;
  record.trace(bytes_of(reply));
  fleet_.narrate("{} answers call {} on key {}: {:.24}", user.machine->host.name(), command.call, command.key, reply);
  Call& call = history_[command.key][command.call];
  if (command.verb == Verb::edit && (reply.starts_with("-WRONGTYPE") || reply == "-ERR no such key")) return;
  if (reply.starts_with('-')) {
    user.probe_failed = true;
    if (reply.starts_with("-UNCERTAIN")) return record.count(Tally::uncertain);
    call.wrote.reset();
    if (reply.starts_with("-NOQUORUM the disks") && fleet_.plan.has(Fault::full_disk)) {
      return record.count(Tally::refused_for_space);
    }
    if (reply.starts_with("-NOQUORUM")) return record.count(Tally::no_quorum);
    return record.fail("replies", "a client got {}", reply);
  }
  call.ended = ++ticks_;
  record.count(command.verb == Verb::get ? Tally::reads : Tally::writes);
  if (command.verb == Verb::set || command.verb == Verb::erase || command.verb == Verb::edit) return;
  const uint64_t value = reply == "(nil)" ? 0 : number_of(command.key, reply);
  call.saw = command.verb == Verb::increment ? value - 1 : value;
}

uint64_t Workload::number_of(size_t key, std::string_view value) const {
  uint64_t number = garbage;
  std::from_chars(value.data(), value.data() + value.size(), number);
  return key == counter_key || (number < values_.size() && values_[number] == value) ? number : garbage;
}

void Workload::send_some(User& user) {
  SeededRandomness& random = fleet_.random;
  const Plan& plan = fleet_.plan;
  user.send_at = fleet_.now() + (user.probing ? 50ms : up_to(random, plan.longest_rest));
  if (user.probing ? !user.probe_failed || !user.outstanding.empty() || !fleet_.is_member(*user.machine)
                   : winding_down_)
    return;
  // Now and then a client moves on, even with commands outstanding.
  if (!user.probing && (!user.client || random.chance(user.outstanding.empty() ? 0.3 : 0.1))) {
    user.client.reset();
    user.outstanding.clear();
    std::vector<Machine*> choices;
    for (Machine& machine : fleet_.machines) {
      const bool of_use = fleet_.is_member(machine) || random.chance(0.3);
      if (machine.host.running() && machine.host.member().trusted && of_use) choices.push_back(&machine);
    }
    if (choices.empty()) return;
    user.machine = choices[random.below(choices.size())];
  }
  if (!user.machine->host.running()) return;
  if (!user.client) user.client.emplace(user.machine->host.connect());
  user.machine->wake_at = fleet_.now();

  if (user.probing) {
    user.probe_failed = false;
    send(user, counter_key, Verb::increment);
    for (size_t key = 1; key <= plan.registers; ++key) send(user, key, Verb::get);
    return;
  }
  for (size_t depth = 1 + random.below(plan.client_depth); user.outstanding.size() < depth;) {
    const uint64_t roll = random.below(10);
    if (roll < 3) {
      send(user, counter_key, pick(random, {Verb::increment, Verb::increment, Verb::get}));
    } else if (roll < 9) {
      send(user, 1 + random.below(plan.registers), pick(random, {Verb::get, Verb::get, Verb::set, Verb::swap}));
    } else {
      send(user, 1 + plan.registers + random.below(scratch_keys),
           pick(random, {Verb::set, Verb::erase, Verb::edit, Verb::edit, Verb::edit}));
    }
  }
}

std::string Workload::new_value() {
  SeededRandomness& random = fleet_.random;
  size_t length = random.below(fleet_.plan.longest_usual_value + 1);
  if (large_values_left_ != 0 && random.chance(0.15)) {
    --large_values_left_;
    length = limits::entry_bytes + random.below(limits::entry_bytes * 5 / 4);
  }
  const std::string word = fmt::format("{}{}", values_.size(), plaintext_mark);
  std::string& value = values_.emplace_back(word);
  while (value.size() < length) value += word;
  return value;
}

std::vector<std::string> Workload::draw_edit(size_t key) {
  SeededRandomness& random = fleet_.random;
  const std::string field = std::to_string(random.below(4));
  switch (random.below(8)) {
    case 0:
      return {"APPEND", keys_[key], new_value()};
    case 1:
      return {"HDEL", keys_[key], field};
    case 2:
      return {"PEXPIRE", keys_[key], std::to_string(1 + random.below(500))};
    case 3:
      return {"RENAME", keys_[key], keys_[keys_.size() - 1 - random.below(scratch_keys)]};
    default:
      return {"HSET", keys_[key], field, new_value()};
  }
}

void Workload::send(User& user, size_t key, Verb verb) {
  constexpr std::array names{"GET", "SET", "SET", "INCR", "DEL", ""};
  std::vector<std::string> words{names.at(static_cast<size_t>(verb)), keys_[key]};
  Call call{.began = ++ticks_};
  if (verb != Verb::get) call.wrote = values_.size();
  if (verb == Verb::set || verb == Verb::swap) words.push_back(new_value());
  if (verb == Verb::edit) words = draw_edit(key);
  if (verb == Verb::swap) words.emplace_back("GET");
  fleet_.narrate("{} gets call {} on key {}: {} {:.8}", user.machine->host.name(), history_[key].size(), key, words[0],
                 words.size() > 2 ? words[2] : "");
  user.outstanding.push_back({key, verb, history_[key].size()});
  history_[key].push_back(call);
  if (user.client) user.client->send(words);
}

std::string Workload::check(History history) const {
  for (size_t key = 0; key <= fleet_.plan.registers; ++key) {
    const std::string fault = key == counter_key ? check_counter(history[key]) : check_register(history[key]);
    if (!fault.empty()) return fmt::format("on key {}, {}", key, fault);
  }
  return {};
}

std::string Workload::check() const { return check(history_); }

std::string Workload::check_against(const sidecar::Keyspace& keyspace) const {
  History history = history_;
  for (size_t key = 0; key <= fleet_.plan.registers; ++key) {
    const sidecar::Item* item = keyspace[0].find(keys_[key]);
    history[key].push_back(
        {.began = ticks_ + 1, .ended = ticks_ + 2, .saw = item == nullptr ? 0 : number_of(key, item->value())});
  }
  return check(std::move(history));
}

uint64_t Workload::digest(const sidecar::Keyspace& keyspace) const {
  Record hasher;
  hasher.trace_hash = keyspace.size();
  for (const std::string& key : keys_) {
    const sidecar::Item* item = keyspace[0].find(key);
    hasher.trace(bytes_of(item == nullptr ? "" : item->value()));
    if (item == nullptr) continue;
    hasher.trace(bytes_of(sidecar::Word(static_cast<uint64_t>(item->expires_at()))));
    for (size_t rank = 0; item->type() != sidecar::Type::string && rank < item->collection().size(); ++rank) {
      hasher.trace(bytes_of(item->collection().at(rank).name));
      hasher.trace(bytes_of(item->collection().at(rank).value));
    }
  }
  return hasher.trace_hash;
}

}  // namespace sherd::sim
