#include <cmath>

#include "sidecar/commands/elements.hpp"
#include "sidecar/commands/families.hpp"
#include "sidecar/commands/scans.hpp"

namespace sherd::sidecar {
namespace {

const Collection& hash_of(const KeyspaceCall& call) { return collection_at(call, call.arguments[1], Type::hash); }

std::optional<Element> field_of(const KeyspaceCall& call) { return hash_of(call).find(call.arguments[2]); }

void put_field(const KeyspaceCall& call, std::string_view value) {
  call.keys.put_element(call.arguments[1], Type::hash, {call.arguments[2], value});
}

void reply_value(KeyspaceCall& call, const std::optional<Element>& field) {
  field ? call.reply.bulk(field->value) : call.reply.null();
}

/// Returns how many are new.
size_t put_fields(const KeyspaceCall& call) {
  const Arguments words = call.arguments;
  if (words.size() % 2 != 0) refuse(arity_error(name_of(call)));
  find_typed(call, words[1], Type::hash);
  limit_edits(words.size() / 2 - 1);
  size_t added = 0;
  for (size_t index = 2; index < words.size(); index += 2) {
    added += call.keys.put_element(words[1], Type::hash, {words[index], words[index + 1]}) ? 1 : 0;
  }
  return added;
}

void hset(KeyspaceCall& call) { call.reply.count(put_fields(call)); }

void hmset(KeyspaceCall& call) {
  put_fields(call);
  call.reply.ok();
}

void hsetnx(KeyspaceCall& call) {
  const bool absent = !field_of(call);
  if (absent) put_field(call, call.arguments[3]);
  call.reply.count(absent ? 1 : 0);
}

void hget(KeyspaceCall& call) { reply_value(call, field_of(call)); }

void hmget(KeyspaceCall& call) {
  const Collection& hash = hash_of(call);
  const Arguments names = call.arguments.subspan(2);
  call.reply.array(names.size());
  for (const std::string_view name : names) reply_value(call, hash.find(name));
}

void hexists(KeyspaceCall& call) { call.reply.count(field_of(call) ? 1 : 0); }

void hstrlen(KeyspaceCall& call) { call.reply.count(field_of(call).value_or(Element{}).value.size()); }

template <bool names, bool values>
void list_fields(KeyspaceCall& call) {
  const Collection& hash = hash_of(call);
  (names && values) ? call.reply.map(hash.size()) : call.reply.array(hash.size());
  hash.walk(0, [&](const Element& field) {
    if (names) call.reply.bulk(field.name);
    if (values) call.reply.bulk(field.value);
    return !call.exhausted();
  });
}

void hincrby(KeyspaceCall& call) {
  const int64_t amount = integer_in(call.arguments[3]);
  const std::optional<Element> field = field_of(call);
  const int64_t sum = checked_sum(field ? integer_in(field->value, "ERR hash value is not an integer") : 0, amount);
  put_field(call, std::to_string(sum));
  call.reply.integer(sum);
}

void hincrbyfloat(KeyspaceCall& call) {
  const long double amount = long_double_in(call.arguments[3]);
  if (std::isinf(amount)) refuse("ERR value is NaN or Infinity");
  const std::optional<Element> field = field_of(call);
  const std::string sum =
      spelled_sum(field ? long_double_in(field->value, "ERR hash value is not a float") : 0, amount);
  put_field(call, sum);
  call.reply.bulk(sum);
}

using enum Command::Flag;

constexpr auto rows = std::to_array<Command>({
    {"hdel", -3, write | fast, one_key, of_type<erase_named, Type::hash>, "Remove fields"},
    {"hexists", 3, readonly | fast, one_key, hexists, "Tell whether a field is present"},
    {"hget", 3, readonly | fast, one_key, hget, "Read a field"},
    {"hgetall", 2, readonly, one_key, list_fields<true, true>, "Read all fields and their values"},
    {"hincrby", 4, write | deny_oom | fast, one_key, hincrby, "Add to a counter in a field"},
    {"hincrbyfloat", 4, write | deny_oom | fast, one_key, hincrbyfloat, "Add to a decimal number in a field"},
    {"hkeys", 2, readonly, one_key, list_fields<true, false>, "List the fields"},
    {"hlen", 2, readonly | fast, one_key, of_type<count_elements, Type::hash>, "Count the fields"},
    {"hmget", -3, readonly | fast, one_key, hmget, "Read several fields"},
    {"hmset", -4, write | deny_oom | fast, one_key, hmset, "Store fields"},
    {"hrandfield", -2, readonly, one_key, of_type<reply_random, Type::hash>, "Draw fields"},
    {"hscan", -3, readonly, one_key, of_type<scan_elements, Type::hash>, "List fields bit by bit"},
    {"hset", -4, write | deny_oom | fast, one_key, hset, "Store fields"},
    {"hsetnx", 4, write | deny_oom | fast, one_key, hsetnx, "Store a field if it is absent"},
    {"hstrlen", 3, readonly | fast, one_key, hstrlen, "Measure a field's value"},
    {"hvals", 2, readonly, one_key, list_fields<false, true>, "List the values"},
});

}  // namespace

Family hash_commands() { return {"hash", refusing<rows>}; }

}  // namespace sherd::sidecar
