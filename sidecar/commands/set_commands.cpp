#include "sidecar/commands/families.hpp"
#include "sidecar/commands/scans.hpp"
#include "sidecar/commands/set_algebra.hpp"

namespace sherd::sidecar {
namespace {

const Collection& set_of(const KeyspaceCall& call) { return collection_at(call, call.arguments[1], Type::set); }

void reply_set(KeyspaceCall& call, const Elements& members) {
  call.reply.set(members.size());
  for (const Element& member : members) call.reply.bulk(member.name);
}

/// A member that is present is left alone, so as not to spoil a watch.
bool add_member(const KeyspaceCall& call, std::string_view key, std::string_view member) {
  return !collection_at(call, key, Type::set).find(member) && call.keys.put_element(key, Type::set, {member, {}});
}

void sadd(KeyspaceCall& call) {
  limit_edits(call.arguments.size() - 2);
  size_t added = 0;
  for (const std::string_view member : call.arguments.subspan(2)) {
    added += add_member(call, call.arguments[1], member) ? 1 : 0;
  }
  call.reply.count(added);
}

void sismember(KeyspaceCall& call) { call.reply.count(set_of(call).find(call.arguments[2]) ? 1 : 0); }

void smismember(KeyspaceCall& call) {
  const Collection& set = set_of(call);
  const Arguments members = call.arguments.subspan(2);
  call.reply.array(members.size());
  for (const std::string_view member : members) call.reply.count(set.find(member) ? 1 : 0);
}

void smembers(KeyspaceCall& call) {
  const Collection& set = set_of(call);
  reply_set(call, elements_in(set, {0, set.size()}));
}

void smove(KeyspaceCall& call) {
  const Arguments words = call.arguments;
  const Collection& source = set_of(call);
  if (source.size() != 0) find_typed(call, words[2], Type::set);
  const bool present = source.find(words[3]).has_value();
  if (present && words[1] != words[2]) {
    call.keys.erase_element(words[1], words[3]);
    add_member(call, words[2], words[3]);
  }
  call.reply.count(present ? 1 : 0);
}

void spop(KeyspaceCall& call) {
  const Arguments words = call.arguments;
  if (words.size() > 3) refuse(syntax_error);
  const size_t count = words.size() == 3 ? count_in(words[2]) : 1;
  const Collection& set = set_of(call);
  if (count < set.size()) limit_edits(count);
  const Elements drawn = draw_elements(call, set, static_cast<int64_t>(count));
  if (words.size() == 3) {
    reply_set(call, drawn);
  } else {
    drawn.empty() ? call.reply.null() : call.reply.bulk(drawn[0].name);
  }
  if (drawn.size() == set.size()) {
    call.keys.erase(words[1]);
  } else {
    for (const Element& member : drawn) call.keys.erase_element(words[1], member.name);
  }
}

std::vector<Source> sets_named(const KeyspaceCall& call, Arguments keys) {
  std::vector<Source> sources;
  for (const std::string_view key : keys) sources.push_back({find_typed(call, key, Type::set)});
  return sources;
}

template <SetOperation operation>
void reply_combined(KeyspaceCall& call) {
  const std::vector<Scored> members = combine(sets_named(call, call.arguments.subspan(1)), {operation});
  call.reply.set(members.size());
  for (const Scored& member : members) call.reply.bulk(member.name);
}

template <SetOperation operation>
void store_combined(KeyspaceCall& call) {
  store_members(call, Type::set, combine(sets_named(call, call.arguments.subspan(2)), {operation}));
}

void sintercard(KeyspaceCall& call) {
  const Arguments words = call.arguments;
  const auto keys =
      static_cast<size_t>(integer_between(words[1], 1, INT64_MAX, "ERR numkeys should be greater than 0"));
  if (keys > words.size() - 2) refuse("ERR Number of keys can't be greater than number of args");
  Recipe recipe{SetOperation::intersect};
  for (Arguments options = words.subspan(2 + keys); !options.empty(); options = options.subspan(2)) {
    if (options.size() < 2 || !is_word(options[0], "limit")) refuse(syntax_error);
    recipe.limit = count_in(options[1], negative_limit_error);
  }
  call.reply.count(combine(sets_named(call, words.subspan(2, keys)), recipe).size());
}

using enum Command::Flag;
using enum SetOperation;

constexpr auto rows = std::to_array<Command>({
    {"sadd", -3, write | deny_oom | fast, one_key, sadd, "Add members"},
    {"scard", 2, readonly | fast, one_key, of_type<count_elements, Type::set>, "Count the members"},
    {"sdiff", -2, readonly, only_keys, reply_combined<subtract>, "Subtract sets from the first"},
    {"sdiffstore", -3, write | deny_oom, only_keys, store_combined<subtract>, "Store the difference of sets"},
    {"sinter", -2, readonly, only_keys, reply_combined<intersect>, "Intersect sets"},
    {"sintercard", -3, readonly, {.counted_at = 1}, sintercard, "Count the intersection of sets"},
    {"sinterstore", -3, write | deny_oom, only_keys, store_combined<intersect>, "Store the intersection of sets"},
    {"sismember", 3, readonly | fast, one_key, sismember, "Tell whether a member is present"},
    {"smembers", 2, readonly, one_key, smembers, "List the members"},
    {"smismember", -3, readonly | fast, one_key, smismember, "Tell which members are present"},
    {"smove", 4, write | fast, two_keys, smove, "Move a member to another set"},
    {"spop", -2, write | fast, one_key, spop, "Draw members and remove them"},
    {"srandmember", -2, readonly, one_key, of_type<reply_random, Type::set>, "Draw members"},
    {"srem", -3, write | fast, one_key, of_type<erase_named, Type::set>, "Remove members"},
    {"sscan", -3, readonly, one_key, of_type<scan_elements, Type::set>, "List members bit by bit"},
    {"sunion", -2, readonly, only_keys, reply_combined<unite>, "Unite sets"},
    {"sunionstore", -3, write | deny_oom, only_keys, store_combined<unite>, "Store the union of sets"},
});

}  // namespace

Family set_commands() { return {"set", refusing<rows>}; }

}  // namespace sherd::sidecar
