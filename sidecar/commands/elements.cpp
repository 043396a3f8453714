#include "sidecar/commands/elements.hpp"

#include <unordered_map>

#include "sidecar/blocking.hpp"

namespace sherd::sidecar {

Elements elements_in(const Collection& collection, Ranks ranks, End from) {
  Elements elements;
  if (ranks.size() == 0) return elements;
  elements.reserve(ranks.size());
  const auto take = [&](const Element& element) {
    elements.push_back(element);
    return elements.size() < ranks.size();
  };
  from == End::front ? collection.walk(ranks.first, take) : collection.walk_back(ranks.end - 1, take);
  return elements;
}

Ranks ranks_at(const Collection& collection, End end, size_t count) {
  count = std::min(count, collection.size());
  return end == End::front ? Ranks{0, count} : Ranks{collection.size() - count, collection.size()};
}

Elements draw_elements(const KeyspaceCall& call, const Collection& collection, int64_t count) {
  const size_t size = collection.size();
  if (size == 0 || count >= static_cast<int64_t>(size)) return elements_in(collection, {0, size});
  const auto wanted = static_cast<size_t>(std::abs(count));
  limit_gathering(wanted);
  Elements drawn;
  drawn.reserve(wanted);
  if (count < 0) {
    while (drawn.size() < wanted) drawn.push_back(collection.at(call.dice().below(size)));
    return drawn;
  }
  // The first steps of a shuffle of all ranks, of which only the displaced ones are written down.
  std::unordered_map<size_t, size_t> displaced;
  const auto rank_in = [&](size_t place) {
    const auto found = displaced.find(place);
    return found == displaced.end() ? place : found->second;
  };
  for (size_t step = 0; step < wanted; ++step) {
    const size_t place = step + call.dice().below(size - step);
    drawn.push_back(collection.at(rank_in(place)));
    displaced[place] = rank_in(step);
  }
  return drawn;
}

void reply_members(KeyspaceCall& call, Type type, const Elements& elements) {
  call.reply.array(elements.size());
  for (const Element& element : elements) call.reply.bulk(type == Type::list ? element.value : element.name);
}

void reply_pairs(KeyspaceCall& call, Type type, const Elements& elements, bool nested) {
  call.reply.array(elements.size() * (nested ? 1 : 2));
  for (const Element& element : elements) {
    if (nested) call.reply.array(2);
    call.reply.bulk(element.name);
    type == Type::sorted_set ? call.reply.real(element.score()) : call.reply.bulk(element.value);
  }
}

void erase_ranks(const KeyspaceCall& call, std::string_view key, std::initializer_list<Ranks> ranges) {
  size_t dropped = 0;
  for (const Ranks& ranks : ranges) dropped += ranks.size();
  if (dropped == 0) return;
  const Item& item = *call.keys.all().find(key);
  const Collection& collection = item.collection();
  const size_t size = collection.size();
  // An erasure logs only a name, and a put its value too, which may be large.
  const size_t kept = size - dropped;
  const bool rebuilds = kept * (collection.memory_bytes() / size) < dropped * Collection::element_overhead_bytes;
  limit_edits(rebuilds ? kept : dropped);
  if (!rebuilds) {
    for (auto ranks = std::rbegin(ranges); ranks != std::rend(ranges); ++ranks) {
      for (const Element& element : elements_in(collection, *ranks)) call.keys.erase_element(key, element.name);
    }
    return;
  }
  // The draft keeps the old item until the change is committed.
  call.keys.erase(key);
  size_t next = 0;
  const auto keep_until = [&](size_t end) {
    for (const Element& element : elements_in(collection, {next, end})) {
      call.keys.put_element(key, item.type(), element);
    }
  };
  for (const Ranks& ranks : ranges) {
    keep_until(ranks.first);
    next = ranks.end;
  }
  keep_until(size);
  if (kept != 0 && item.expires_at() != no_expiry) call.keys.set_expiry(*call.keys.find(key), item.expires_at());
}

void count_elements(KeyspaceCall& call, Type type) {
  call.reply.count(collection_at(call, call.arguments[1], type).size());
}

void erase_named(KeyspaceCall& call, Type type) {
  const std::string_view key = call.arguments[1];
  find_typed(call, key, type);
  limit_edits(call.arguments.size() - 2);
  size_t erased = 0;
  for (const std::string_view name : call.arguments.subspan(2)) erased += call.keys.erase_element(key, name) ? 1 : 0;
  call.reply.count(erased);
}

void reply_random(KeyspaceCall& call, Type type) {
  const Arguments words = call.arguments;
  if (words.size() == 2) {
    const Elements drawn = draw_elements(call, collection_at(call, words[1], type), -1);
    return drawn.empty() ? call.reply.null() : call.reply.bulk(drawn[0].name);
  }
  const bool paired = words.size() > 3;
  if (paired && type == Type::set) refuse(syntax_error);
  const int64_t count = integer_between(words[2], -INT64_MAX, INT64_MAX);
  if (paired && (words.size() > 4 || !is_word(words[3], type == Type::hash ? "withvalues" : "withscores"))) {
    refuse(syntax_error);
  }
  if (paired && std::abs(count) > INT64_MAX / 2) refuse("ERR value is out of range");
  const Elements drawn = draw_elements(call, collection_at(call, words[1], type), count);
  paired ? reply_pairs(call, type, drawn, speaks_resp3(call)) : reply_members(call, type, drawn);
}

std::optional<PopSource> first_present(const KeyspaceCall& call, Arguments keys, Type type) {
  for (const std::string_view key : keys) {
    const Item* item = call.occasion.origin.waiting ? call.keys.find(key) : find_typed(call, key, type);
    if (item != nullptr && item->type() == type) return PopSource{key, &item->collection()};
  }
  return std::nullopt;
}

MultiplePop multiple_pop_in(Arguments words, std::string_view front, std::string_view back) {
  const auto keys =
      static_cast<size_t>(integer_between(words[0], 1, INT64_MAX, "ERR numkeys should be greater than 0"));
  if (keys + 1 >= words.size()) refuse(syntax_error);
  MultiplePop pop{words.subspan(1, keys), is_second_of(words[keys + 1], front, back) ? End::back : End::front};
  const Arguments options = words.subspan(keys + 2);
  if (options.empty()) return pop;
  if (options.size() < 2 || !is_word(options[0], "count")) refuse(syntax_error);
  pop.count = static_cast<size_t>(integer_between(options[1], 1, INT64_MAX, "ERR count should be greater than 0"));
  if (options.size() > 2) refuse(syntax_error);
  return pop;
}

void check_timeout(std::string_view seconds) {
  const Timeout timeout = parse_timeout(seconds);
  if (!timeout.error.empty()) refuse(timeout.error);
}

}  // namespace sherd::sidecar
