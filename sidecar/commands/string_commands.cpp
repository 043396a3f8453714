#include <array>
#include <optional>

#include "protocol/resp/integer.hpp"
#include "sidecar/commands/families.hpp"

namespace sherd::sidecar {
namespace {

void reply_value(KeyspaceCall& call, const Item* item) {
  if (item == nullptr) return call.reply.null();
  call.reply.bulk(item->value());
}

void add_to_counter(KeyspaceCall& call, int64_t amount) {
  const Item* item = call.keys.find(call.arguments[1]);
  const std::optional<int64_t> before = item == nullptr ? 0 : resp::parse_integer(item->value());
  if (!before) return call.reply.error(integer_error);
  int64_t after = 0;
  if (__builtin_add_overflow(*before, amount, &after)) {
    return call.reply.error("ERR increment or decrement would overflow");
  }
  std::array<char, resp::longest_integer> text{};
  call.keys.put(call.arguments[1], {text.data(), std::to_chars(text.data(), text.data() + text.size(), after).ptr});
  call.reply.integer(after);
}

struct SetOptions {
  bool if_absent = false;
  bool if_present = false;
  bool get = false;
  bool keep_expiry = false;
  bool expires = false;
};

bool is_expiry_option(std::string_view word) {
  return is_word(word, "ex") || is_word(word, "px") || is_word(word, "exat") || is_word(word, "pxat");
}

std::optional<SetOptions> parse_set_options(Arguments words) {
  SetOptions options;
  for (size_t index = 0; index < words.size(); ++index) {
    if (is_word(words[index], "nx")) {
      options.if_absent = true;
    } else if (is_word(words[index], "xx")) {
      options.if_present = true;
    } else if (is_word(words[index], "get")) {
      options.get = true;
    } else if (is_word(words[index], "keepttl")) {
      options.keep_expiry = true;
    } else if (is_expiry_option(words[index]) && index + 1 < words.size()) {
      options.expires = true;
      ++index;
    } else {
      return std::nullopt;
    }
  }
  if ((options.if_absent && options.if_present) || (options.keep_expiry && options.expires)) return std::nullopt;
  return options;
}

void get(KeyspaceCall& call) {
  const Item* item = call.keys.find(call.arguments[1]);
  reply_value(call, item);
}

void strlen(KeyspaceCall& call) {
  const Item* item = call.keys.find(call.arguments[1]);
  call.reply.count(item == nullptr ? 0 : item->value().size());
}

void set(KeyspaceCall& call) {
  const std::optional<SetOptions> options = parse_set_options(call.arguments.subspan(3));
  if (!options) return call.reply.error(syntax_error);
  if (options->expires) return call.reply.error("ERR expiry is not supported: use SET without EX, PX, EXAT or PXAT");
  const bool looks = options->if_absent || options->if_present || options->get;
  const Item* before = looks ? call.keys.find(call.arguments[1]) : nullptr;
  const bool stores = before == nullptr ? !options->if_present : !options->if_absent;
  if (options->get) {
    reply_value(call, before);
  } else {
    stores ? call.reply.ok() : call.reply.null();
  }
  if (stores) call.keys.put(call.arguments[1], call.arguments[2]);
}

void mget(KeyspaceCall& call) {
  const Arguments keys = call.arguments.subspan(1);
  call.reply.array(keys.size());
  for (const std::string_view key : keys) reply_value(call, call.keys.find(key));
}

void mset(KeyspaceCall& call) {
  if (call.arguments.size() % 2 == 0) return call.reply.error(arity_error("mset"));
  for (size_t index = 1; index < call.arguments.size(); index += 2) {
    call.keys.put(call.arguments[index], call.arguments[index + 1]);
  }
  call.reply.ok();
}

void incr(KeyspaceCall& call) { add_to_counter(call, 1); }

void decr(KeyspaceCall& call) { add_to_counter(call, -1); }

void incrby(KeyspaceCall& call) {
  const std::optional<int64_t> amount = resp::parse_integer(call.arguments[2]);
  if (!amount) return call.reply.error(integer_error);
  add_to_counter(call, *amount);
}

void decrby(KeyspaceCall& call) {
  const std::optional<int64_t> amount = resp::parse_integer(call.arguments[2]);
  if (!amount) return call.reply.error(integer_error);
  if (*amount == INT64_MIN) return call.reply.error("ERR decrement would overflow");
  add_to_counter(call, -*amount);
}

using enum Command::Flag;

constexpr auto rows = std::to_array<Command>({
    {"decr", 2, write | deny_oom | fast, one_key, decr, "Subtract one from a counter"},
    {"decrby", 3, write | deny_oom | fast, one_key, decrby, "Subtract from a counter"},
    {"get", 2, readonly | fast, one_key, get, "Read a value"},
    {"incr", 2, write | deny_oom | fast, one_key, incr, "Add one to a counter"},
    {"incrby", 3, write | deny_oom | fast, one_key, incrby, "Add to a counter"},
    {"mget", -2, readonly | fast, only_keys, mget, "Read several values at once"},
    {"mset", -3, write | deny_oom, {1, -1, 2}, mset, "Store several values at once"},
    {"set", -3, write | deny_oom, one_key, set, "Store a value"},
    {"strlen", 2, readonly | fast, one_key, strlen, "Measure a value"},
});

}  // namespace

Family string_commands() { return {"string", rows}; }

}  // namespace sherd::sidecar
