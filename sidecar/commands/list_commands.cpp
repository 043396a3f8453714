#include "sidecar/commands/elements.hpp"
#include "sidecar/commands/families.hpp"
#include "sidecar/commands/list_labels.hpp"

namespace sherd::sidecar {
namespace {

const Collection& list_of(const KeyspaceCall& call) { return collection_at(call, call.arguments[1], Type::list); }

End end_in(std::string_view word) { return is_second_of(word, "left", "right") ? End::back : End::front; }

std::optional<Element> element_at(const Collection& list, int64_t index) {
  const auto size = static_cast<int64_t>(list.size());
  if (index < -size || index >= size) return std::nullopt;
  return list.at(static_cast<size_t>(index < 0 ? index + size : index));
}

Element element_at(const Collection& list, End end) { return list.at(end == End::front ? 0 : list.size() - 1); }

void walk_from(const Collection& list, End end, const Collection::Visitor& visit) {
  end == End::front ? list.walk(0, visit) : list.walk_back(list.size() - 1, visit);
}

template <End end, bool creates>
void push(KeyspaceCall& call) {
  limit_edits(call.arguments.size() - 2);
  size_t size = list_of(call).size();
  if (size == 0 && !creates) return call.reply.count(0);
  for (const std::string_view value : call.arguments.subspan(2)) {
    insert_in_list(call.keys, call.arguments[1], end == End::front ? 0 : size, value);
    ++size;
  }
  call.reply.count(size);
}

void pop_one(KeyspaceCall& call, const PopSource& source, End end) {
  const Element element = element_at(*source.collection, end);
  call.reply.bulk(element.value);
  call.keys.erase_element(source.key, element.name);
}

void pop_several(KeyspaceCall& call, const PopSource& source, End end, size_t count, bool with_key) {
  const Ranks ranks = ranks_at(*source.collection, end, count);
  limit_edits(ranks.size());
  if (with_key) {
    call.reply.array(2);
    call.reply.bulk(source.key);
  }
  reply_members(call, Type::list, elements_in(*source.collection, ranks, end));
  erase_ranks(call, source.key, {ranks});
}

template <End end>
void pop(KeyspaceCall& call) {
  const Arguments words = call.arguments;
  if (words.size() > 3) refuse(arity_error(name_of(call)));
  const bool counted = words.size() == 3;
  const size_t count = counted ? count_in(words[2]) : 1;
  const PopSource source{words[1], &list_of(call)};
  if (source.collection->size() == 0) return counted ? call.reply.null_array() : call.reply.null();
  counted ? pop_several(call, source, end, count, false) : pop_one(call, source, end);
}

template <End end>
void blocking_pop(KeyspaceCall& call) {
  const Arguments words = call.arguments;
  check_timeout(words.back());
  const std::optional<PopSource> source = first_present(call, words.subspan(1, words.size() - 2), Type::list);
  if (!source) return call.reply.null_array();
  call.reply.array(2);
  call.reply.bulk(source->key);
  pop_one(call, *source, end);
}

template <bool blocks>
void lmpop(KeyspaceCall& call) {
  const MultiplePop request = multiple_pop_in(call.arguments.subspan(blocks ? 2 : 1), "left", "right");
  if (blocks) check_timeout(call.arguments[1]);
  const std::optional<PopSource> source = first_present(call, request.keys, Type::list);
  source ? pop_several(call, *source, request.end, request.count, true) : call.reply.null_array();
}

void move_element(KeyspaceCall& call, End from, End to, bool blocks) {
  if (blocks) check_timeout(call.arguments.back());
  const std::optional<PopSource> source = first_present(call, call.arguments.subspan(1, 1), Type::list);
  if (!source) return blocks && !call.nested ? call.reply.null_array() : call.reply.null();
  const std::string_view destination = call.arguments[2];
  const size_t size = collection_at(call, destination, Type::list).size();
  const std::string_view value = element_at(*source->collection, from).value;
  call.reply.bulk(value);
  // The push comes first, or a list of one element would lose its expiry on the way round.
  insert_in_list(call.keys, destination, to == End::front ? 0 : size, value);
  call.keys.erase_element(source->key, element_at(*source->collection, from).name);
}

template <bool blocks>
void lmove(KeyspaceCall& call) {
  move_element(call, end_in(call.arguments[3]), end_in(call.arguments[4]), blocks);
}

template <bool blocks>
void rpoplpush(KeyspaceCall& call) {
  move_element(call, End::back, End::front, blocks);
}

void lindex(KeyspaceCall& call) {
  const Collection& list = list_of(call);
  if (list.size() == 0) return call.reply.null();
  const std::optional<Element> element = element_at(list, integer_in(call.arguments[2]));
  element ? call.reply.bulk(element->value) : call.reply.null();
}

void lset(KeyspaceCall& call) {
  const Collection& list = list_of(call);
  if (list.size() == 0) refuse(no_key_error);
  const std::optional<Element> element = element_at(list, integer_in(call.arguments[2]));
  if (!element) refuse("ERR index out of range");
  call.keys.put_element(call.arguments[1], Type::list, {element->name, call.arguments[3]});
  call.reply.ok();
}

void lrange(KeyspaceCall& call) {
  const int64_t first = integer_in(call.arguments[2]);
  const int64_t last = integer_in(call.arguments[3]);
  const Collection& list = list_of(call);
  reply_members(call, Type::list, elements_in(list, ranks_between(first, last, list.size())));
}

void ltrim(KeyspaceCall& call) {
  const int64_t first = integer_in(call.arguments[2]);
  const int64_t last = integer_in(call.arguments[3]);
  if (const Item* item = find_typed(call, call.arguments[1], Type::list)) {
    const size_t size = item->collection().size();
    const Ranks kept = ranks_between(first, last, size);
    // To WATCH, even a trim that drops nothing is a change.
    if (kept.size() == size) call.keys.set_expiry(*item, item->expires_at());
    erase_ranks(call, call.arguments[1], {{0, kept.first}, {kept.end, size}});
  }
  call.reply.ok();
}

void linsert(KeyspaceCall& call) {
  const bool after = is_second_of(call.arguments[2], "before", "after");
  const Collection& list = list_of(call);
  if (list.size() == 0) return call.reply.count(0);
  size_t rank = 0;
  list.walk(0, [&](const Element& element) { return element.value != call.arguments[3] && ++rank != 0; });
  if (rank == list.size()) return call.reply.integer(-1);
  insert_in_list(call.keys, call.arguments[1], rank + (after ? 1 : 0), call.arguments[4]);
  call.reply.count(list.size());
}

void lrem(KeyspaceCall& call) {
  const int64_t count = integer_in(call.arguments[2]);
  const uint64_t most = count < 0 ? -static_cast<uint64_t>(count) : static_cast<uint64_t>(count);
  std::vector<uint64_t> labels;
  walk_from(list_of(call), count < 0 ? End::back : End::front, [&](const Element& element) {
    if (element.value == call.arguments[3]) labels.push_back(element.label());
    return most == 0 || labels.size() < most;
  });
  limit_edits(labels.size());
  for (const uint64_t label : labels) call.keys.erase_element(call.arguments[1], Word(label));
  call.reply.count(labels.size());
}

struct Search {
  int64_t rank = 1;
  /// For both, zero is no limit.
  std::optional<size_t> count;
  size_t most_compared = 0;
};

Search search_in(Arguments words) {
  Search search;
  for (; !words.empty(); words = words.subspan(2)) {
    if (words.size() < 2) refuse(syntax_error);
    if (is_word(words[0], "rank")) {
      search.rank = integer_between(words[1], -INT64_MAX, INT64_MAX);
      if (search.rank != 0) continue;
      refuse(
          "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to start "
          "from the end of the list");
    } else if (is_second_of(words[0], "count", "maxlen")) {
      search.most_compared = count_in(words[1], "ERR MAXLEN can't be negative");
    } else {
      search.count = count_in(words[1], "ERR COUNT can't be negative");
    }
  }
  return search;
}

void lpos(KeyspaceCall& call) {
  const Search search = search_in(call.arguments.subspan(3));
  const Collection& list = list_of(call);
  const size_t wanted = search.count.value_or(1);
  std::vector<size_t> found;
  int64_t matches = 0;
  size_t compared = 0;
  walk_from(list, search.rank < 0 ? End::back : End::front, [&](const Element& element) {
    if (element.value == call.arguments[2] && ++matches >= std::abs(search.rank)) {
      found.push_back(search.rank < 0 ? list.size() - 1 - compared : compared);
    }
    return ++compared != search.most_compared && (wanted == 0 || found.size() < wanted);
  });
  if (search.count) call.reply.array(found.size());
  if (!search.count && found.empty()) call.reply.null();
  for (const size_t index : found) call.reply.count(index);
}

using enum Command::Flag;
using enum End;

constexpr unsigned waits = write | blocking | no_script;

constexpr auto rows = std::to_array<Command>({
    {"blmove", 6, waits | deny_oom, two_keys, lmove<true>, "Move an element between lists, waiting for one"},
    {"blmpop", -5, write | blocking, {.counted_at = 2}, lmpop<true>, "Pop from one of some lists, waiting for one"},
    {"blpop", -3, waits, {1, -2, 1}, blocking_pop<front>, "Pop the first element, waiting for one"},
    {"brpop", -3, waits, {1, -2, 1}, blocking_pop<back>, "Pop the last element, waiting for one"},
    {"brpoplpush", 4, waits | deny_oom, two_keys, rpoplpush<true>, "Move the last element, waiting for one"},
    {"lindex", 3, readonly, one_key, lindex, "Read an element by its index"},
    {"linsert", 5, write | deny_oom, one_key, linsert, "Insert an element beside another"},
    {"llen", 2, readonly | fast, one_key, of_type<count_elements, Type::list>, "Count the elements"},
    {"lmove", 5, write | deny_oom, two_keys, lmove<false>, "Move an element between lists"},
    {"lmpop", -4, write, {.counted_at = 1}, lmpop<false>, "Pop from the first of some lists that is present"},
    {"lpop", -2, write | fast, one_key, pop<front>, "Pop the first elements"},
    {"lpos", -3, readonly, one_key, lpos, "Find an element's indexes"},
    {"lpush", -3, write | deny_oom | fast, one_key, push<front, true>, "Add elements at the front"},
    {"lpushx", -3, write | deny_oom | fast, one_key, push<front, false>, "Add at the front of a list that is present"},
    {"lrange", 4, readonly, one_key, lrange, "Read a range of elements"},
    {"lrem", 4, write, one_key, lrem, "Remove elements by their value"},
    {"lset", 4, write | deny_oom, one_key, lset, "Replace an element by its index"},
    {"ltrim", 4, write, one_key, ltrim, "Keep only a range of elements"},
    {"rpop", -2, write | fast, one_key, pop<back>, "Pop the last elements"},
    {"rpoplpush", 3, write | deny_oom, two_keys, rpoplpush<false>, "Move the last element to the front of a list"},
    {"rpush", -3, write | deny_oom | fast, one_key, push<back, true>, "Add elements at the back"},
    {"rpushx", -3, write | deny_oom | fast, one_key, push<back, false>, "Add at the back of a list that is present"},
});

}  // namespace

Family list_commands() { return {"list", refusing<rows>}; }

}  // namespace sherd::sidecar
