#include "tests/simulator/dealt/books.hpp"

#include <charconv>

namespace sherd::sim::dealt {
namespace {

using Replies = Script::Replies;

constexpr std::string_view nil = "(nil)";
constexpr size_t accounts = 3;
/// Accounts start absent, and so at zero. They may go this far below it.
constexpr int64_t credit = 100;
constexpr size_t drawn_digits = 64;

std::string key(std::string_view name, size_t index = 0) { return fmt::format("{}{}{}", plaintext_mark, name, index); }

std::vector<std::string> elements_of(std::string_view array) {
  std::vector<std::string> elements;
  for (size_t end = 0; (end = array.find('\n')) != std::string_view::npos; array.remove_prefix(end + 1))
    elements.emplace_back(array.substr(0, end));
  return elements;
}

size_t ended_by(std::span<const Call> calls, uint64_t time) {
  return static_cast<size_t>(
      std::ranges::count_if(calls, [&](const Call& call) { return call.wrote && call.ended <= time; }));
}

/// Whether `calls` ever got more than `lead` ahead of `others`.
bool outran(std::span<const Call> calls, std::span<const Call> others, size_t lead) {
  return std::ranges::any_of(calls, [&](const Call& call) {
    const auto begun = std::ranges::count_if(others, [&](const Call& other) { return other.began < call.ended; });
    return call.ended != Call::open && ended_by(calls, call.ended) > static_cast<size_t>(begun) + lead;
  });
}

std::string check_blind_counter(std::vector<Call> calls) {
  for (const Call& call : calls) {
    if (call.saw && *call.saw < ended_by(calls, call.began))
      return fmt::format("it was read as {} after {} additions", *call.saw, ended_by(calls, call.began));
  }
  // That leaves the order of the reads, and whether enough additions had begun.
  for (Call& call : calls) call.ended = call.wrote ? Call::open : call.ended;
  return check_counter(calls);
}

}  // namespace

Books::Fate Books::fate_of(const std::string& reply, bool writes) {
  const bool uncertain = reply.starts_with("-UNCERTAIN");
  if (uncertain || reply.starts_with("-NOQUORUM")) {
    record_.count(uncertain ? Tally::uncertain : Tally::no_quorum);
    return uncertain && writes ? Fate::maybe : Fate::never;
  }
  if (is_error(reply)) {
    record_.fail("replies", "tenant {} was told {}", tenant_, reply);
    return Fate::never;
  }
  record_.count(writes ? Tally::writes : Tally::reads);
  return Fate::done;
}

void Books::note_write(Calls& calls, const std::string& reply, Call call, uint64_t value) {
  const Fate fate = fate_of(reply, true);
  if (fate == Fate::maybe) call = {call.began};
  call.wrote = value;
  if (fate != Fate::never) calls.push_back(call);
}

std::string Books::text_for(uint64_t value) const {
  return fmt::format("{}{}{}", plaintext_mark, tenant_, value) +
         std::string(value * 104'729 % (setting_.longest_padding + 1), '.');
}

uint64_t Books::value_in(const std::string& text) {
  if (text == nil) return 0;
  const size_t start = std::min(text.size(), plaintext_mark.size() + 1);
  uint64_t value = 0;
  std::from_chars(text.data() + start, text.data() + text.size(), value);
  if (text != text_for(value)) record_.fail("tenants", "{} read '{:.40}', which is no value of its own", tenant_, text);
  return value;
}

int64_t Books::integer_in(const std::string& text) {
  int64_t value = 0;
  if (text != nil && std::from_chars(text.data(), text.data() + text.size(), value).ptr != text.data() + text.size())
    record_.fail("replies", "tenant {} read '{:.60}' for an integer", tenant_, text);
  return value;
}

Script Books::set(size_t index, const std::string& condition) {
  const uint64_t value = ++values_;
  Script script{{{"SET", key("register", index), text_for(value)}}};
  if (!condition.empty()) script.commands[0].push_back(condition);
  script.judge = [=, this](Replies replies, Call call) {
    const bool refused = replies[0] == nil;
    if (condition == (refused ? "XX" : "NX")) call.saw = 0;
    if (!refused) return note_write(registers_.at(index), replies[0], call, value);
    if (call.saw) registers_.at(index).push_back(call);
  };
  return script;
}

Script Books::get(size_t index) {
  return {{{"GET", key("register", index)}}, [=, this](Replies replies, Call call) {
            if (fate_of(replies[0], false) != Fate::done) return;
            call.saw = value_in(replies[0]);
            registers_.at(index).push_back(call);
          }};
}

Script Books::watched_swap(size_t index) {
  const uint64_t value = ++values_;
  const std::string name = key("register", index);
  return {{{"WATCH", name}, {"GET", name}, {"MULTI"}, {"SET", name, text_for(value)}, {"EXEC"}},
          [=, this](Replies replies, Call call) {
            if (fate_of(replies[1], false) == Fate::done) call.saw = value_in(replies[1]);
            if (call.saw) registers_.at(index).push_back(call);
            if (replies[4] != nil) note_write(registers_.at(index), replies[4], call, value);
          }};
}

Script Books::set_pair() {
  const uint64_t value = 2 * ++values_;
  return {{{"MSET", key("pair", 0), text_for(value), key("pair", 1), text_for(value)}},
          [=, this](Replies replies, Call call) { note_write(pair_, replies[0], call, value); }};
}

Script Books::get_pair() {
  return {{{"MGET", key("pair", 0), key("pair", 1)}}, [this](Replies replies, Call call) {
            if (fate_of(replies[0], false) != Fate::done) return;
            const std::vector<std::string> both = elements_of(replies[0]);
            call.saw = value_in(both.at(1));
            if (value_in(both[0]) != (*call.saw % 2 == 0 ? *call.saw : 0))
              record_.fail("linearizability", "tenant {} saw half of a change to its pair", tenant_);
            pair_.push_back(call);
          }};
}

Script Books::halve_pair() {
  const uint64_t value = 2 * ++values_ + 1;
  return {
      {{"MULTI"}, {"GET", key("pair", 1)}, {"DEL", key("pair", 0)}, {"SET", key("pair", 1), text_for(value)}, {"EXEC"}},
      [=, this](Replies replies, Call call) {
        if (const std::vector<std::string> each = elements_of(replies[4]); !each.empty()) {
          call.saw = value_in(each[0]);
          if (each.at(1) != (*call.saw != 0 && *call.saw % 2 == 0 ? "1" : "0"))
            record_.fail("linearizability", "tenant {} erased {} keys of its pair at {}", tenant_, each[1], *call.saw);
        }
        note_write(pair_, replies[4], call, value);
      }};
}

Script Books::turn_lock(bool takes) {
  Script script{{{"DEL", key("lock")}}, [=, this](Replies replies, Call call) {
                  if (replies[0] != (takes ? nil : "0")) note_write(takes ? takes_ : releases_, replies[0], call, 1);
                }};
  if (takes) script.commands = {{"SET", key("lock"), text_for(1), "NX"}};
  return script;
}

Script Books::increment() {
  return {{{"INCR", key("counter")}}, [this](Replies replies, Call call) {
            if (!is_error(replies[0])) call.saw = integer_in(replies[0]) - 1;
            note_write(counter_, replies[0], call, 1);
          }};
}

Script Books::set_number() {
  const uint64_t value = ++values_;
  return {{{"INT.SET", key("number"), std::to_string(value)}},
          [=, this](Replies replies, Call call) { note_write(number_, replies[0], call, value); }};
}

Script Books::get_number(Calls& calls, const std::string& verb, const std::string& name) {
  return {{{verb, key(name)}}, [this, &calls](Replies replies, Call call) {
            if (fate_of(replies[0], false) != Fate::done) return;
            call.saw = integer_in(replies[0]);
            calls.push_back(call);
          }};
}

Script Books::add(size_t times) {
  return {{times, {"INT.ADD", key("sum"), "1"}}, [this](Replies replies, Call call) {
            for (const std::string& reply : replies) note_write(sum_, reply, call, 1);
          }};
}

Script Books::transfer() {
  const size_t from = random_.below(accounts);
  const size_t to = (from + 1 + random_.below(accounts - 1)) % accounts;
  const std::string text = fmt::format(
      "paid = KEYS[1] + {} >= ARGV[1] ? ARGV[1] : 0; KEYS[1] = KEYS[1] - paid; KEYS[2] = KEYS[2] + paid;"
      "KEYS[3] = KEYS[3] + 1",
      credit);
  return {{{"INT.EVAL", text, "3", key("account", from), key("account", to), key("sum"),
            std::to_string(random_.below(2 * credit))}},
          [this](Replies replies, Call call) { note_write(sum_, replies[0], call, 1); }};
}

Script Books::overdraw() {
  const size_t from = random_.below(accounts);
  const std::string amount = std::to_string(1 + random_.below(credit));
  return {{{"MULTI"},
           {"INT.ADD", key("account", from), "-" + amount},
           {"INT.ADD", key("account", (from + 1) % accounts), amount},
           {"INT.ADD", key("sum"), "1"},
           {"EXEC"}},
          [this](Replies replies, Call call) { note_write(sum_, replies.back(), call, 1); }};
}

Script Books::count_money() {
  Script script{{{"MULTI"}}};
  std::vector<std::string> sum{"INT.SUM"};
  for (size_t index = 0; index < accounts; ++index) {
    script.commands.push_back({"INT.GET", key("account", index)});
    sum.push_back(key("account", index));
  }
  script.commands.insert(script.commands.end(), {sum, {"INT.CMP", sum[1], sum[2]}, {"EXEC"}});
  script.judge = [this](Replies replies, Call) {
    if (fate_of(replies.back(), false) != Fate::done) return;
    std::vector<int64_t> each;
    for (const std::string& element : elements_of(replies.back())) each.push_back(integer_in(element));
    const int64_t order = each.at(accounts + 1);
    if (each[0] + each[1] + each[2] != 0 || each[accounts] != 0 ||
        (!setting_.overdraws && std::ranges::min(each) < -credit) ||
        order != (each[0] > each[1]   ? 1
                  : each[0] < each[1] ? -1
                                      : 0)) {
      record_.fail("transfers", "tenant {} has {}, {} and {}, with a sum of {} and an order of {}", tenant_, each[0],
                   each[1], each[2], each[accounts], order);
    }
  };
  return script;
}

Script Books::draw_random() {
  Script script{
      {}, [this](Replies replies, Call) {
        for (const std::string& reply : replies) {
          if (fate_of(reply, false) == Fate::done && (reply.size() != drawn_digits || !drawn_.insert(reply).second))
            record_.fail("coin", "tenant {} drew '{:.70}', which is not fresh", tenant_, reply);
        }
      }};
  for (uint64_t count = 1 + random_.below(3); count != 0; --count)
    script.commands.push_back({"RANDOM", random_.chance(0.5) ? "THRESHOLD" : "AGREED"});
  return script;
}

Script Books::draw_integers() {
  if (setting_.overdraws && random_.chance(0.3)) return random_.chance(0.6) ? overdraw() : count_money();
  if (setting_.evaluates && (!setting_.adds || random_.chance(0.4)))
    return random_.chance(0.6) ? transfer() : count_money();
  switch (random_.below(7)) {
    case 0:
      return set_number();
    case 1:
      return get_number(number_, "INT.GET", "number");
    case 2:
      return get_number(sum_, "INT.SUM", "sum");
    case 3:
    case 4:
      return add(20 + random_.below(50));
    default:
      return add(1);
  }
}

Script Books::draw() {
  if (setting_.draws && random_.chance(0.25)) return draw_random();
  if ((setting_.adds || setting_.evaluates) && random_.chance(0.5)) return draw_integers();
  const size_t index = random_.below(registers_.size());
  switch (random_.below(13)) {
    case 0:
    case 1:
      return get(index);
    case 2:
      return set(index, random_.chance(0.5) ? "NX" : "XX");
    case 3:
      return watched_swap(index);
    case 4:
      return set_pair();
    case 5:
      return get_pair();
    case 6:
      return halve_pair();
    case 7:
    case 8:
      return turn_lock(index % 2 == 0);
    case 9:
    case 10:
      return increment();
    default:
      return set(index, "");
  }
}

Script Books::survey() {
  std::vector<Script> parts{get_pair(),
                            get_number(counter_, "GET", "counter"),
                            get_number(number_, "INT.GET", "number"),
                            get_number(sum_, "INT.GET", "sum"),
                            count_money(),
                            plain_write()};
  for (size_t index = 0; index < registers_.size(); ++index) parts.insert(parts.begin(), get(index));
  Script whole;
  for (const Script& part : parts) std::ranges::copy(part.commands, std::back_inserter(whole.commands));
  whole.judge = [parts](Replies replies, Call call) {
    for (const Script& part : parts) {
      part.judge(replies.first(part.commands.size()), call);
      replies = replies.subspan(part.commands.size());
    }
  };
  return whole;
}

void Books::check() const {
  const auto require = [&](std::string_view name, const std::string& fault) {
    if (!fault.empty()) record_.fail("linearizability", "the {} of tenant {}: {}", name, tenant_, fault);
  };
  for (const Calls& calls : registers_) require("register", check_register(calls));
  require("pair", check_register(pair_));
  require("number", check_register(number_));
  require("counter", check_counter(counter_));
  require("sum", check_blind_counter(sum_));
  if (outran(takes_, releases_, 1)) require("lock", "it was taken twice over");
  if (outran(releases_, takes_, 0)) require("lock", "it was released twice over");
}

}  // namespace sherd::sim::dealt
