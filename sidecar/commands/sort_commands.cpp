// SORT and SORT_RO. Text is ordered by its bytes, whatever the locale, and ties go by the element, so that every leader
// gives one order.
#include "sidecar/commands/elements.hpp"
#include "sidecar/commands/families.hpp"
#include "sidecar/commands/list_labels.hpp"

namespace sherd::sidecar {
namespace {

struct SortOptions {
  bool descending = false;
  bool as_text = false;
  bool unsorted = false;
  int64_t offset = 0;
  int64_t limit = -1;
  std::optional<std::string_view> by;
  std::vector<std::string_view> gets;
  std::optional<std::string_view> destination;
};

SortOptions options_in(const KeyspaceCall& call, bool may_store) {
  const Arguments words = call.arguments;
  const Rights& rights = call.occasion.origin.rights;
  SortOptions options;
  for (size_t index = 2; index < words.size(); ++index) {
    const auto is_option = [&](std::string_view name, size_t operands) {
      return is_word(words[index], name) && index + operands < words.size();
    };
    if (is_option("alpha", 0)) {
      options.as_text = true;
    } else if (is_option("limit", 2)) {
      options.offset = integer_in(words[++index]);
      options.limit = integer_in(words[++index]);
    } else if (may_store && is_option("store", 1)) {
      options.destination = words[++index];
      if (options.destination->size() > limits::key_bytes) refuse(long_key_error());
      if (!rights.may_name(*options.destination)) refuse(key_denied_error);
    } else if (is_option("by", 1)) {
      options.by = words[++index];
      const bool constant = options.by->find('*') == std::string_view::npos;
      options.unsorted |= constant;
      if (constant || rights.prefixes.empty()) continue;
      refuse("ERR BY option of SORT denied due to insufficient ACL permissions.");
    } else if (is_option("get", 1)) {
      if (!rights.prefixes.empty()) refuse("ERR GET option of SORT denied due to insufficient ACL permissions.");
      options.gets.push_back(words[++index]);
    } else {
      options.descending = is_second_of(words[index], "asc", "desc");
    }
  }
  return options;
}

/// Follows the patterns of BY and GET: `#`, `key*` or `key*->field`.
class Lookup {
 public:
  explicit Lookup(const Keys& keys) : keys_(keys) {}

  std::optional<std::string_view> operator()(std::string_view pattern, std::string_view element) {
    effort_.spend(step_bytes + pattern.size() + element.size());
    const std::optional<std::string_view> value = pattern == "#" ? element : follow(pattern, element);
    if (value) effort_.spend(value->size());
    return value;
  }

 private:
  /// What a look-up is taken to cost, beyond its text.
  static constexpr size_t step_bytes = 64;

  std::optional<std::string_view> follow(std::string_view pattern, std::string_view element) {
    const size_t star = pattern.find('*');
    if (star == std::string_view::npos) return std::nullopt;
    const std::string_view rest = pattern.substr(star + 1);
    const size_t arrow = rest.find("->");
    const bool in_hash = arrow != std::string_view::npos && arrow + 2 < rest.size();
    key_.assign(pattern.substr(0, star)).append(element).append(in_hash ? rest.substr(0, arrow) : rest);
    const Item* item = keys_.find(key_);
    if (item == nullptr || item->type() != (in_hash ? Type::hash : Type::string)) return std::nullopt;
    if (!in_hash) return item->value();
    const std::optional<Element> field = item->collection().find(rest.substr(arrow + 2));
    return field ? std::optional(field->value) : std::nullopt;
  }

  Keys keys_;
  Effort effort_;
  std::string key_;
};

struct Entry {
  double number = 0;
  std::optional<std::string_view> text;
  std::string_view element;

  auto operator<=>(const Entry&) const = default;
};

void weigh(Entry& entry, const SortOptions& options, Lookup& lookup) {
  constexpr std::string_view error = "ERR One or more scores can't be converted into double";
  const std::optional<std::string_view> weight = options.by ? lookup(*options.by, entry.element) : entry.element;
  if (options.as_text) {
    entry.text = weight;
  } else if (weight) {
    const LooseDouble number = loose_double_in(*weight, error);
    if (number.out_of_range) refuse(error);
    entry.number = number.value;
  }
}

std::vector<Entry> entries_in_order(const Item* item, const SortOptions& options, Lookup& lookup) {
  if (item == nullptr) return {};
  if (item->type() == Type::string || item->type() == Type::hash) refuse(type_error);
  limit_gathering(item->collection().size());
  std::vector<Entry> entries;
  entries.reserve(item->collection().size());
  item->collection().walk(0, [&](const Element& element) {
    Entry& entry = entries.emplace_back(Entry{.element = item->type() == Type::list ? element.value : element.name});
    if (!options.unsorted) weigh(entry, options, lookup);
    return true;
  });
  if (!options.unsorted || item->type() == Type::set) std::sort(entries.begin(), entries.end());
  if (options.descending) std::ranges::reverse(entries);
  return entries;
}

template <bool may_store>
void sort(KeyspaceCall& call) {
  const SortOptions options = options_in(call, may_store);
  Lookup lookup(call.keys);
  const std::vector<Entry> entries = entries_in_order(call.keys.find(call.arguments[1]), options, lookup);
  const size_t skipped = std::min(entries.size(), static_cast<size_t>(std::max<int64_t>(0, options.offset)));
  const size_t taken = std::min(entries.size() - skipped, static_cast<size_t>(options.limit));
  limit_gathering(taken * options.gets.size());
  std::vector<std::optional<std::string_view>> results;
  for (const Entry& entry : std::span(entries).subspan(skipped, taken)) {
    if (options.gets.empty()) results.emplace_back(entry.element);
    for (const std::string_view pattern : options.gets) results.push_back(lookup(pattern, entry.element));
  }
  if (!options.destination) {
    call.reply.array(results.size());
    for (const std::optional<std::string_view>& result : results) result ? call.reply.bulk(*result) : call.reply.null();
    return;
  }
  limit_edits(results.size());
  call.keys.erase(*options.destination);
  for (size_t rank = 0; rank < results.size() && !call.exhausted(); ++rank) {
    insert_in_list(call.keys, *options.destination, rank, results[rank].value_or(""));
  }
  call.reply.count(results.size());
}

using enum Command::Flag;

constexpr auto rows = std::to_array<Command>({
    {"sort", -2, write | deny_oom | checks_rights, one_key, sort<true>, "Sort a collection, and perhaps store it"},
    {"sort_ro", -2, readonly | checks_rights, one_key, sort<false>, "Sort a collection"},
});

}  // namespace

Family sort_commands() { return {"generic", refusing<rows>}; }

}  // namespace sherd::sidecar
