#include <array>

#include "protocol/resp/integer.hpp"
#include "sidecar/commands/expiry.hpp"
#include "sidecar/commands/families.hpp"
#include "sidecar/commands/subsequence.hpp"

namespace sherd::sidecar {
namespace {

const Item* find_string(const KeyspaceCall& call) { return find_typed(call, call.arguments[1], Type::string); }

std::string_view value_of(const Item* item) { return item == nullptr ? std::string_view() : item->value(); }

void reply_value(KeyspaceCall& call, const Item* item) {
  if (item == nullptr) return call.reply.null();
  call.reply.bulk(item->value());
}

UnixTime expiry_of(const Item* item) { return item == nullptr ? no_expiry : item->expires_at(); }

void store(const KeyspaceCall& call, std::string_view value, UnixTime expires_at) {
  const Item& item = call.keys.put(call.arguments[1], value);
  if (expires_at != no_expiry) call.keys.set_expiry(item, expires_at);
}

/// The options of SET and GETEX.
struct Options {
  bool if_absent = false;
  bool if_present = false;
  bool get = false;
  /// KEEPTTL or PERSIST.
  bool untimed = false;
  std::optional<TimeForm> form;
  std::string_view time;
};

std::optional<TimeForm> time_form_named(std::string_view word) {
  if (is_word(word, "ex")) return in_seconds;
  if (is_word(word, "px")) return in_milliseconds;
  if (is_word(word, "exat")) return at_second;
  if (is_word(word, "pxat")) return at_millisecond;
  return std::nullopt;
}

Options options_in(Arguments words, bool setting) {
  Options options;
  for (size_t index = 0; index < words.size(); ++index) {
    if (setting && is_word(words[index], "nx")) {
      options.if_absent = true;
    } else if (setting && is_word(words[index], "xx")) {
      options.if_present = true;
    } else if (setting && is_word(words[index], "get")) {
      options.get = true;
    } else if (is_word(words[index], setting ? "keepttl" : "persist")) {
      options.untimed = true;
    } else {
      const std::optional<TimeForm> form = time_form_named(words[index]);
      if (!form || ++index == words.size() || (options.form && options.form != form)) refuse(syntax_error);
      options.form = form;
      options.time = words[index];
    }
  }
  if ((options.if_absent && options.if_present) || (options.untimed && options.form)) refuse(syntax_error);
  return options;
}

UnixTime positive_expiry_in(const KeyspaceCall& call, std::string_view word, TimeForm form) {
  if (integer_in(word) <= 0) refuse_expiry(call);
  return expiry_in(call, word, form);
}

void get(KeyspaceCall& call) { reply_value(call, find_string(call)); }

void getdel(KeyspaceCall& call) {
  get(call);
  call.keys.erase(call.arguments[1]);
}

void getex(KeyspaceCall& call) {
  const Options options = options_in(call.arguments.subspan(2), false);
  const Item* item = find_string(call);
  if (item == nullptr) return call.reply.null();
  const UnixTime expires_at = options.form ? positive_expiry_in(call, options.time, *options.form) : no_expiry;
  call.reply.bulk(item->value());
  if (options.form) expire_at(call, *item, expires_at);
  if (options.untimed && item->expires_at() != no_expiry) call.keys.set_expiry(*item, no_expiry);
}

void getset(KeyspaceCall& call) {
  get(call);
  store(call, call.arguments[2], no_expiry);
}

void set_with_options(KeyspaceCall& call) {
  const Options options = options_in(call.arguments.subspan(3), true);
  const UnixTime expires_at = options.form ? positive_expiry_in(call, options.time, *options.form) : no_expiry;
  const Item* before = options.get ? find_string(call) : call.keys.find(call.arguments[1]);
  const bool stores = before == nullptr ? !options.if_present : !options.if_absent;
  if (options.get) {
    reply_value(call, before);
  } else {
    stores ? call.reply.ok() : call.reply.null();
  }
  if (stores) store(call, call.arguments[2], options.untimed ? expiry_of(before) : expires_at);
}

void set(KeyspaceCall& call) {
  if (call.arguments.size() > 3) return set_with_options(call);
  call.keys.put(call.arguments[1], call.arguments[2]);
  call.reply.ok();
}

template <const TimeForm& form>
void setex(KeyspaceCall& call) {
  store(call, call.arguments[3], positive_expiry_in(call, call.arguments[2], form));
  call.reply.ok();
}

void mget(KeyspaceCall& call) {
  const Arguments keys = call.arguments.subspan(1);
  call.reply.array(keys.size());
  for (const std::string_view key : keys) {
    const Item* item = call.keys.find(key);
    reply_value(call, item != nullptr && item->type() == Type::string ? item : nullptr);
  }
}

bool put_pairs(const KeyspaceCall& call, bool if_absent) {
  const Arguments words = call.arguments;
  if (words.size() % 2 == 0) refuse(arity_error(name_of(call)));
  for (size_t index = 1; if_absent && index < words.size(); index += 2) {
    if (call.keys.find(words[index]) != nullptr) return false;
  }
  for (size_t index = 1; index < words.size(); index += 2) call.keys.put(words[index], words[index + 1]);
  return true;
}

void mset(KeyspaceCall& call) {
  put_pairs(call, false);
  call.reply.ok();
}

void msetnx(KeyspaceCall& call) { call.reply.count(put_pairs(call, true) ? 1 : 0); }

void strlen(KeyspaceCall& call) { call.reply.count(value_of(find_string(call)).size()); }

void getrange(KeyspaceCall& call) {
  const int64_t first = integer_in(call.arguments[2]);
  const int64_t last = integer_in(call.arguments[3]);
  const std::string_view value = value_of(find_string(call));
  const Ranks range = first < 0 && first > last ? Ranks{} : offsets_between(first, last, value.size());
  call.reply.bulk(value.substr(range.first, range.size()));
}

void write_at(KeyspaceCall& call, size_t old_size, size_t offset, std::string_view bytes) {
  if (offset + bytes.size() > limits::value_bytes) refuse(long_string_error);
  call.keys.patch(call.arguments[1], offset, bytes);
  call.reply.count(std::max(old_size, offset + bytes.size()));
}

void append(KeyspaceCall& call) {
  const size_t size = value_of(find_string(call)).size();
  write_at(call, size, size, call.arguments[2]);
}

void setrange(KeyspaceCall& call) {
  const int64_t offset = integer_in(call.arguments[2]);
  if (offset < 0) refuse("ERR offset is out of range");
  const size_t size = value_of(find_string(call)).size();
  if (call.arguments[3].empty()) return call.reply.count(size);
  write_at(call, size, static_cast<size_t>(offset), call.arguments[3]);
}

void add_to_counter(KeyspaceCall& call, int64_t amount) {
  const Item* item = find_string(call);
  const int64_t sum = checked_sum(item == nullptr ? 0 : integer_in(item->value()), amount);
  std::array<char, resp::longest_integer> text{};
  store(call, {text.data(), std::to_chars(text.data(), text.data() + text.size(), sum).ptr}, expiry_of(item));
  call.reply.integer(sum);
}

void incr(KeyspaceCall& call) { add_to_counter(call, 1); }

void decr(KeyspaceCall& call) { add_to_counter(call, -1); }

void incrby(KeyspaceCall& call) { add_to_counter(call, integer_in(call.arguments[2])); }

void decrby(KeyspaceCall& call) {
  const int64_t amount = integer_in(call.arguments[2]);
  if (amount == INT64_MIN) refuse("ERR decrement would overflow");
  add_to_counter(call, -amount);
}

void incrbyfloat(KeyspaceCall& call) {
  const Item* item = find_string(call);
  const long double before = item == nullptr ? 0 : long_double_in(item->value());
  const std::string sum = spelled_sum(before, long_double_in(call.arguments[2]));
  store(call, sum, expiry_of(item));
  call.reply.bulk(sum);
}

void reply_matches(KeyspaceCall& call, std::vector<CommonRun> runs, int64_t shortest, bool with_lengths) {
  std::erase_if(runs, [&](const CommonRun& run) { return static_cast<int64_t>(run.size) < shortest; });
  call.reply.array(runs.size());
  for (const CommonRun& run : runs) {
    call.reply.array(with_lengths ? 3 : 2);
    for (const size_t start : {run.in_first, run.in_second}) {
      call.reply.array(2);
      call.reply.count(start);
      call.reply.count(start + run.size - 1);
    }
    if (with_lengths) call.reply.count(run.size);
  }
}

void lcs(KeyspaceCall& call) {
  const Arguments words = call.arguments;
  const auto operand = [&](std::string_view key) {
    const Item* item = call.keys.find(key);
    if (item != nullptr && item->type() != Type::string) refuse("ERR The specified keys must contain string values");
    return value_of(item);
  };
  const std::string_view first = operand(words[1]);
  const std::string_view second = operand(words[2]);
  bool only_length = false;
  bool indexes = false;
  bool with_lengths = false;
  int64_t shortest = 0;
  for (size_t index = 3; index < words.size(); ++index) {
    if (is_word(words[index], "len")) {
      only_length = true;
    } else if (is_word(words[index], "idx")) {
      indexes = true;
    } else if (is_word(words[index], "withmatchlen")) {
      with_lengths = true;
    } else if (is_word(words[index], "minmatchlen") && index + 1 < words.size()) {
      shortest = integer_in(words[++index]);
    } else {
      refuse(syntax_error);
    }
  }
  if (only_length && indexes) refuse("ERR If you want both the length and indexes, please just use IDX.");
  const std::vector<CommonRun> runs = longest_common_subsequence(first, second);
  std::string text;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) text += first.substr(run->in_first, run->size);
  if (!indexes) return only_length ? call.reply.count(text.size()) : call.reply.bulk(text);
  call.reply.map(2);
  call.reply.bulk("matches");
  reply_matches(call, runs, shortest, with_lengths);
  call.reply.bulk("len");
  call.reply.count(text.size());
}

using enum Command::Flag;

constexpr auto rows = std::to_array<Command>({
    {"append", 3, write | deny_oom | fast, one_key, append, "Add to the end of a value"},
    {"decr", 2, write | deny_oom | fast, one_key, decr, "Subtract one from a counter"},
    {"decrby", 3, write | deny_oom | fast, one_key, decrby, "Subtract from a counter"},
    {"get", 2, readonly | fast, one_key, get, "Read a value"},
    {"getdel", 2, write | fast, one_key, getdel, "Read a value and remove it"},
    {"getex", -2, write | fast, one_key, getex, "Read a value and change its expiry"},
    {"getrange", 4, readonly, one_key, getrange, "Read part of a value"},
    {"getset", 3, write | deny_oom | fast, one_key, getset, "Exchange a value"},
    {"incr", 2, write | deny_oom | fast, one_key, incr, "Add one to a counter"},
    {"incrby", 3, write | deny_oom | fast, one_key, incrby, "Add to a counter"},
    {"incrbyfloat", 3, write | deny_oom | fast, one_key, incrbyfloat, "Add to a decimal number"},
    {"lcs", -3, readonly, two_keys, lcs, "Find two values' longest common subsequence"},
    {"mget", -2, readonly | fast, only_keys, mget, "Read several values at once"},
    {"mset", -3, write | deny_oom, {1, -1, 2}, mset, "Store several values at once"},
    {"msetnx", -3, write | deny_oom, {1, -1, 2}, msetnx, "Store several values if all their keys are absent"},
    {"psetex", 4, write | deny_oom, one_key, setex<in_milliseconds>, "Store a value for some milliseconds"},
    {"set", -3, write | deny_oom, one_key, set, "Store a value"},
    {"setex", 4, write | deny_oom, one_key, setex<in_seconds>, "Store a value for some seconds"},
    {"setnx", 3, write | deny_oom | fast, one_key, msetnx, "Store a value if its key is absent"},
    {"setrange", 4, write | deny_oom, one_key, setrange, "Overwrite part of a value"},
    {"strlen", 2, readonly | fast, one_key, strlen, "Measure a value"},
    {"substr", 4, readonly, one_key, getrange, "Read part of a value"},
});

}  // namespace

Family string_commands() { return {"string", refusing<rows>}; }

}  // namespace sherd::sidecar
