#include "sidecar/commands/score_ranges.hpp"

namespace sherd::sidecar {

SortedRange::SortedRange(RangeKind kind, std::string_view low, std::string_view high)
    : kind_(kind), low_(bound_in(low)), high_(bound_in(high)) {}

SortedRange::Bound SortedRange::bound_in(std::string_view word) const {
  if (kind_ == RangeKind::rank) return {.rank = integer_in(word)};
  const bool excluded = word.starts_with('(');
  if (kind_ == RangeKind::score) {
    const double score = loose_double_in(word.substr(excluded ? 1 : 0), "ERR min or max is not a float").value;
    return {.score = score, .excluded = excluded};
  }
  if (word == "-" || word == "+") return {.beyond = word == "-" ? -1 : 1};
  if (!excluded && !word.starts_with('[')) refuse("ERR min or max not valid string range item");
  return {.name = word.substr(1), .excluded = excluded};
}

size_t SortedRange::count_before(const Collection& members, const Bound& bound, bool with_equal) const {
  if (bound.beyond != 0) return bound.beyond < 0 ? 0 : members.size();
  return members.partition_point([&](const Element& member) {
    const std::partial_ordering order =
        kind_ == RangeKind::score ? member.score() <=> bound.score : member.name <=> bound.name;
    return with_equal ? std::is_lteq(order) : std::is_lt(order);
  });
}

Ranks SortedRange::within(const Collection& members, End from) const {
  if (kind_ == RangeKind::rank) {
    const Ranks ranks = ranks_between(low_.rank, high_.rank, members.size());
    return from == End::front ? ranks : Ranks{members.size() - ranks.end, members.size() - ranks.first};
  }
  const size_t first = count_before(members, low_, low_.excluded);
  return {first, std::max(first, count_before(members, high_, !high_.excluded))};
}

Selection select_range(const KeyspaceCall& call, Arguments words, RangeForm form) {
  Selection selection;
  int64_t offset = 0;
  int64_t limit = -1;
  for (size_t index = 3; index < words.size(); ++index) {
    if (!form.stores && is_word(words[index], "withscores")) {
      selection.with_scores = true;
    } else if (is_word(words[index], "limit") && index + 2 < words.size()) {
      offset = integer_in(words[++index]);
      limit = integer_in(words[++index]);
    } else if (!form.from && is_word(words[index], "rev")) {
      form.from = End::back;
    } else if (!form.kind) {
      form.kind = is_second_of(words[index], "byscore", "bylex") ? RangeKind::name : RangeKind::score;
    } else {
      refuse(syntax_error);
    }
  }
  const RangeKind kind = form.kind.value_or(RangeKind::rank);
  const End from = form.from.value_or(End::front);
  if (kind == RangeKind::rank && limit != -1) {
    refuse("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX");
  }
  if (kind == RangeKind::name && selection.with_scores) {
    refuse("ERR syntax error, WITHSCORES not supported in combination with BYLEX");
  }
  const bool high_first = from == End::back && kind != RangeKind::rank;
  const SortedRange range(kind, words[high_first ? 2 : 1], words[high_first ? 1 : 2]);
  const Collection& members = collection_at(call, words[0], Type::sorted_set);
  Ranks ranks = range.within(members, from);
  if (kind != RangeKind::rank) {
    // As unsigned numbers, a negative offset skips all and a negative limit takes all.
    const size_t skipped = std::min(ranks.size(), static_cast<size_t>(offset));
    const size_t taken = std::min(ranks.size() - skipped, static_cast<size_t>(limit));
    ranks.first = from == End::front ? ranks.first + skipped : ranks.end - skipped - taken;
    ranks.end = ranks.first + taken;
  }
  selection.members = elements_in(members, ranks, from);
  return selection;
}

}  // namespace sherd::sidecar
