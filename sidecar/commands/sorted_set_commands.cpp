#include <cmath>

#include "sidecar/commands/families.hpp"
#include "sidecar/commands/scans.hpp"
#include "sidecar/commands/score_ranges.hpp"
#include "sidecar/commands/set_algebra.hpp"

namespace sherd::sidecar {
namespace {

constexpr Type sorted = Type::sorted_set;

const Collection& members_of(const KeyspaceCall& call) { return collection_at(call, call.arguments[1], sorted); }

struct Addition {
  bool increments = false;
  bool if_absent = false;
  bool if_present = false;
  bool if_greater = false;
  bool if_less = false;
  bool counts_changes = false;
  /// Scores and members in turn.
  Arguments pairs;
};

Addition addition_in(Arguments words, bool increments) {
  Addition addition{increments};
  const auto take = [&](std::string_view name, bool& option) {
    const bool given = !words.empty() && is_word(words[0], name);
    if (given) words = words.subspan(1);
    option |= given;
    return given;
  };
  while (take("nx", addition.if_absent) || take("xx", addition.if_present) || take("gt", addition.if_greater) ||
         take("lt", addition.if_less) || take("ch", addition.counts_changes) || take("incr", addition.increments)) {
  }
  if (words.empty() || words.size() % 2 != 0) refuse(syntax_error);
  if (addition.if_absent && addition.if_present) refuse("ERR XX and NX options at the same time are not compatible");
  if (std::ranges::count(std::array{addition.if_absent, addition.if_greater, addition.if_less}, true) > 1) {
    refuse("ERR GT, LT, and/or NX options at the same time are not compatible");
  }
  if (addition.increments && words.size() > 2) refuse("ERR INCR option supports a single increment-element pair");
  addition.pairs = words;
  return addition;
}

/// Nothing if the options leave the member alone.
std::optional<double> new_score(const Addition& addition, const std::optional<Element>& present, double given) {
  if (present ? addition.if_absent : addition.if_present) return std::nullopt;
  if (!present) return given;
  const double before = present->score();
  const double score = addition.increments ? before + given : given;
  if (std::isnan(score)) refuse("ERR resulting score is not a number (NaN)");
  if ((addition.if_greater && score <= before) || (addition.if_less && score >= before)) return std::nullopt;
  return score;
}

template <bool increments>
void zadd(KeyspaceCall& call) {
  const Addition addition = addition_in(call.arguments.subspan(2), increments);
  limit_edits(addition.pairs.size() / 2);
  std::vector<double> given(addition.pairs.size() / 2);
  for (size_t index = 0; index < given.size(); ++index) given[index] = double_in(addition.pairs[2 * index]);
  size_t counted = 0;
  std::optional<double> score;
  for (size_t index = 0; index < given.size(); ++index) {
    const std::string_view name = addition.pairs[2 * index + 1];
    const std::optional<Element> present = members_of(call).find(name);
    score = new_score(addition, present, given[index]);
    if (!score || (present && present->score() == *score)) continue;
    call.keys.put_element(call.arguments[1], sorted, {name, score_word(*score)});
    counted += !present || addition.counts_changes ? 1 : 0;
  }
  if (!addition.increments) return call.reply.count(counted);
  score ? call.reply.real(*score) : call.reply.null();
}

void reply_score(KeyspaceCall& call, const std::optional<Element>& member) {
  member ? call.reply.real(member->score()) : call.reply.null();
}

void zscore(KeyspaceCall& call) { reply_score(call, members_of(call).find(call.arguments[2])); }

void zmscore(KeyspaceCall& call) {
  const Collection& members = members_of(call);
  const Arguments names = call.arguments.subspan(2);
  call.reply.array(names.size());
  for (const std::string_view name : names) reply_score(call, members.find(name));
}

template <End from>
void zrank(KeyspaceCall& call) {
  const Collection& members = members_of(call);
  const std::optional<Element> member = members.find(call.arguments[2]);
  if (!member) return call.reply.null();
  const size_t rank = members.rank_of(*member);
  call.reply.count(from == End::front ? rank : members.size() - 1 - rank);
}

Ranks named_ranks(const KeyspaceCall& call, RangeKind kind) {
  const SortedRange range(kind, call.arguments[2], call.arguments[3]);
  return range.within(members_of(call));
}

template <RangeKind kind>
void count_range(KeyspaceCall& call) {
  call.reply.count(named_ranks(call, kind).size());
}

template <RangeKind kind>
void erase_range(KeyspaceCall& call) {
  const Ranks ranks = named_ranks(call, kind);
  erase_ranks(call, call.arguments[1], {ranks});
  call.reply.count(ranks.size());
}

void reply_selection(KeyspaceCall& call, const Selection& selection) {
  if (!selection.with_scores) return reply_members(call, sorted, selection.members);
  reply_pairs(call, sorted, selection.members, speaks_resp3(call));
}

void zrange(KeyspaceCall& call) { reply_selection(call, select_range(call, call.arguments.subspan(1), {})); }

template <RangeKind kind, End from>
void read_range(KeyspaceCall& call) {
  reply_selection(call, select_range(call, call.arguments.subspan(1), {kind, from}));
}

void zrangestore(KeyspaceCall& call) {
  const Selection selection = select_range(call, call.arguments.subspan(2), {.stores = true});
  std::vector<Scored> members;
  members.reserve(selection.members.size());
  for (const Element& member : selection.members) members.push_back({member.name, member.score()});
  store_members(call, sorted, members);
}

template <End end>
void pop(KeyspaceCall& call) {
  const Arguments words = call.arguments;
  if (words.size() > 3) refuse(syntax_error);
  const size_t count = words.size() == 3 ? count_in(words[2]) : 1;
  const Collection& members = members_of(call);
  const Ranks ranks = ranks_at(members, end, count);
  limit_edits(ranks.size());
  reply_pairs(call, sorted, elements_in(members, ranks, end), words.size() == 3 && speaks_resp3(call));
  erase_ranks(call, words[1], {ranks});
}

template <End end>
void blocking_pop(KeyspaceCall& call) {
  const Arguments words = call.arguments;
  check_timeout(words.back());
  const std::optional<PopSource> source = first_present(call, words.subspan(1, words.size() - 2), sorted);
  if (!source) return call.reply.null_array();
  const Element member = source->collection->at(ranks_at(*source->collection, end, 1).first);
  call.reply.array(3);
  call.reply.bulk(source->key);
  call.reply.bulk(member.name);
  call.reply.real(member.score());
  call.keys.erase_element(source->key, member.name);
}

template <bool blocks>
void zmpop(KeyspaceCall& call) {
  const MultiplePop request = multiple_pop_in(call.arguments.subspan(blocks ? 2 : 1), "min", "max");
  if (blocks) check_timeout(call.arguments[1]);
  const std::optional<PopSource> source = first_present(call, request.keys, sorted);
  if (!source) return call.reply.null_array();
  const Ranks ranks = ranks_at(*source->collection, request.end, request.count);
  limit_edits(ranks.size());
  call.reply.array(2);
  call.reply.bulk(source->key);
  reply_pairs(call, sorted, elements_in(*source->collection, ranks, request.end), true);
  erase_ranks(call, source->key, {ranks});
}

enum class Outlet : uint8_t { reply, key, count };

std::vector<Source> sources_in(const KeyspaceCall& call, Arguments words) {
  const int64_t count = integer_in(words[0]);
  if (count < 1) refuse("ERR at least 1 input key is needed for '" + name_of(call) + "' command");
  if (static_cast<size_t>(count) >= words.size()) refuse(syntax_error);
  std::vector<Source> sources;
  for (const std::string_view key : words.subspan(1, static_cast<size_t>(count))) {
    const Item* item = call.keys.find(key);
    if (item != nullptr && item->type() != sorted && item->type() != Type::set) refuse(type_error);
    sources.push_back({item});
  }
  return sources;
}

Aggregate aggregate_in(std::string_view word) {
  if (is_word(word, "sum")) return Aggregate::sum;
  return is_second_of(word, "min", "max") ? Aggregate::greatest : Aggregate::least;
}

void reply_in_order(KeyspaceCall& call, std::vector<Scored>& members, bool with_scores) {
  std::ranges::sort(members, {}, [](const Scored& member) { return std::pair(member.score, member.name); });
  const bool nested = with_scores && speaks_resp3(call);
  call.reply.array(members.size() * (with_scores && !nested ? 2 : 1));
  for (const Scored& member : members) {
    if (nested) call.reply.array(2);
    call.reply.bulk(member.name);
    if (with_scores) call.reply.real(member.score);
  }
}

void combine_into(KeyspaceCall& call, SetOperation operation, Outlet outlet) {
  const Arguments words = call.arguments.subspan(outlet == Outlet::key ? 2 : 1);
  std::vector<Source> sources = sources_in(call, words);
  const bool weighs = operation != SetOperation::subtract && outlet != Outlet::count;
  Recipe recipe{operation};
  bool with_scores = false;
  for (size_t index = 1 + sources.size(); index < words.size(); ++index) {
    const size_t left = words.size() - index - 1;
    if (weighs && is_word(words[index], "weights") && left >= sources.size()) {
      for (Source& source : sources) source.weight = double_in(words[++index], "ERR weight value is not a float");
    } else if (weighs && is_word(words[index], "aggregate") && left >= 1) {
      recipe.aggregate = aggregate_in(words[++index]);
    } else if (outlet == Outlet::reply && is_word(words[index], "withscores")) {
      with_scores = true;
    } else if (outlet == Outlet::count && is_word(words[index], "limit") && left >= 1) {
      recipe.limit = count_in(words[++index], negative_limit_error);
    } else {
      refuse(syntax_error);
    }
  }
  std::vector<Scored> members = combine(std::move(sources), recipe);
  if (outlet == Outlet::count) return call.reply.count(members.size());
  outlet == Outlet::key ? store_members(call, sorted, members) : reply_in_order(call, members, with_scores);
}

template <SetOperation operation, Outlet outlet = Outlet::reply>
void combined(KeyspaceCall& call) {
  combine_into(call, operation, outlet);
}

using enum Command::Flag;
using enum End;
using enum RangeKind;
using enum SetOperation;

constexpr unsigned waits = write | blocking | no_script | fast;
constexpr Command::Keys counted{.counted_at = 1};
constexpr Command::Keys one_and_counted{1, 1, 1, 2};

constexpr auto rows = std::to_array<Command>({
    {"bzmpop", -5, write | blocking, {.counted_at = 2}, zmpop<true>, "Pop from one of some keys, waiting for one"},
    {"bzpopmax", -3, waits, {1, -2, 1}, blocking_pop<back>, "Pop the highest member, waiting for one"},
    {"bzpopmin", -3, waits, {1, -2, 1}, blocking_pop<front>, "Pop the lowest member, waiting for one"},
    {"zadd", -4, write | deny_oom | fast, one_key, zadd<false>, "Add members, or change their scores"},
    {"zcard", 2, readonly | fast, one_key, of_type<count_elements, sorted>, "Count the members"},
    {"zcount", 4, readonly | fast, one_key, count_range<score>, "Count the members between two scores"},
    {"zdiff", -3, readonly, counted, combined<subtract>, "Subtract sorted sets from the first"},
    {"zdiffstore", -4, write | deny_oom, one_and_counted, combined<subtract, Outlet::key>, "Store a difference"},
    {"zincrby", 4, write | deny_oom | fast, one_key, zadd<true>, "Add to a member's score"},
    {"zinter", -3, readonly, counted, combined<intersect>, "Intersect sorted sets"},
    {"zintercard", -3, readonly, counted, combined<intersect, Outlet::count>, "Count an intersection"},
    {"zinterstore", -4, write | deny_oom, one_and_counted, combined<intersect, Outlet::key>, "Store an intersection"},
    {"zlexcount", 4, readonly | fast, one_key, count_range<name>, "Count the members between two names"},
    {"zmpop", -4, write, counted, zmpop<false>, "Pop from the first of some keys that is present"},
    {"zmscore", -3, readonly | fast, one_key, zmscore, "Read several scores"},
    {"zpopmax", -2, write | fast, one_key, pop<back>, "Pop the highest members"},
    {"zpopmin", -2, write | fast, one_key, pop<front>, "Pop the lowest members"},
    {"zrandmember", -2, readonly, one_key, of_type<reply_random, sorted>, "Draw members"},
    {"zrange", -4, readonly, one_key, zrange, "Read a range by rank, score or name"},
    {"zrangebylex", -4, readonly, one_key, read_range<name, front>, "Read a range by name"},
    {"zrangebyscore", -4, readonly, one_key, read_range<score, front>, "Read a range by score"},
    {"zrangestore", -5, write | deny_oom, two_keys, zrangestore, "Store a range"},
    {"zrank", 3, readonly | fast, one_key, zrank<front>, "Read a member's rank from the lowest"},
    {"zrem", -3, write | fast, one_key, of_type<erase_named, sorted>, "Remove members"},
    {"zremrangebylex", 4, write, one_key, erase_range<name>, "Remove a range by name"},
    {"zremrangebyrank", 4, write, one_key, erase_range<rank>, "Remove a range by rank"},
    {"zremrangebyscore", 4, write, one_key, erase_range<score>, "Remove a range by score"},
    {"zrevrange", -4, readonly, one_key, read_range<rank, back>, "Read a range by rank, highest first"},
    {"zrevrangebylex", -4, readonly, one_key, read_range<name, back>, "Read a range by name, highest first"},
    {"zrevrangebyscore", -4, readonly, one_key, read_range<score, back>, "Read a range by score, highest first"},
    {"zrevrank", 3, readonly | fast, one_key, zrank<back>, "Read a member's rank from the highest"},
    {"zscan", -3, readonly, one_key, of_type<scan_elements, sorted>, "List members bit by bit"},
    {"zscore", 3, readonly | fast, one_key, zscore, "Read a member's score"},
    {"zunion", -3, readonly, counted, combined<unite>, "Unite sorted sets"},
    {"zunionstore", -4, write | deny_oom, one_and_counted, combined<unite, Outlet::key>, "Store a union"},
});

}  // namespace

Family sorted_set_commands() { return {"sorted-set", refusing<rows>}; }

}  // namespace sherd::sidecar
