#include "sidecar/commands/scans.hpp"

#include <cstdlib>

#include "sidecar/commands/elements.hpp"
#include "sidecar/commands/glob.hpp"

namespace sherd::sidecar {
namespace {

/// Redis gives a compact collection in one reply, whatever the COUNT, and careless clients rely on that.
constexpr size_t most_given_whole = 512;

// A cursor over keys is a place in the leader's own order, under a tag that tells which order that is.
constexpr int place_bits = 64 - std::countr_zero(Database::place_unit);
constexpr int tag_bits = 53 - place_bits;

class Pattern {
 public:
  Pattern() = default;
  explicit Pattern(std::string_view text) : text_(text) {}

  bool matches(std::string_view name) {
    if (text_ == "*") return true;
    // In Redis, stars match nothing only after something.
    if (name.empty()) return text_.empty();
    const std::optional<bool> matched = matches_glob_within(text_, name, allowance_);
    if (!matched) Effort::give_up();
    return *matched;
  }

 private:
  std::string_view text_ = "*";
  size_t allowance_ = glob_allowance;
};

struct ScanOptions {
  size_t count = 10;
  Pattern pattern;
  std::optional<std::string_view> type;
};

uint64_t cursor_in(std::string_view word) {
  const std::string text(word);
  char* end = nullptr;
  errno = 0;
  const uint64_t cursor = std::strtoull(text.c_str(), &end, 10);
  if (std::isspace(static_cast<uint8_t>(text[0])) != 0 || *end != '\0' || errno == ERANGE) refuse("ERR invalid cursor");
  return cursor;
}

ScanOptions options_in(Arguments words, bool of_keys) {
  ScanOptions options;
  for (; !words.empty(); words = words.subspan(2)) {
    if (words.size() < 2) refuse(syntax_error);
    if (is_word(words[0], "count")) {
      if (integer_in(words[1]) < 1) refuse(syntax_error);
      options.count = count_in(words[1]);
    } else if (is_word(words[0], "match")) {
      options.pattern = Pattern(words[1]);
    } else if (of_keys && is_word(words[0], "type")) {
      options.type = words[1];
    } else {
      refuse(syntax_error);
    }
  }
  return options;
}

void reply_cursor(KeyspaceCall& call, uint64_t cursor) {
  call.reply.array(2);
  call.reply.bulk(std::to_string(cursor));
}

void reply_living(KeyspaceCall& call, std::vector<const Item*>& items) {
  std::erase_if(items, [&](const Item* item) { return call.keys.has_expired(*item) && !call.keys.find(item->key()); });
  call.reply.array(items.size());
  for (const Item* item : items) call.reply.bulk(item->key());
}

}  // namespace

void list_keys(KeyspaceCall& call) {
  Pattern pattern(call.arguments[1]);
  std::vector<const Item*> items;
  call.keys.all().for_each([&](const Item& item) {
    if (pattern.matches(item.key())) items.push_back(&item);
  });
  reply_living(call, items);
}

void scan_keys(KeyspaceCall& call) {
  const uint64_t cursor = cursor_in(call.arguments[1]);
  ScanOptions options = options_in(call.arguments.subspan(2), true);
  const Database& database = call.keys.all();
  const uint64_t tag = database.order_id() >> (64 - tag_bits);
  // The multiplication drops the tag.
  uint64_t place = cursor >> place_bits == tag ? cursor * Database::place_unit : 0;
  if (database.size() <= options.count) place = 0;
  std::vector<const Item*> items;
  do {
    place = database.scan(place, items);
  } while (place != 0 && (items.size() < options.count || items.size() == database.size()));
  std::erase_if(items, [&](const Item* item) {
    return (options.type && !is_word(*options.type, name_of(item->type()))) || !options.pattern.matches(item->key());
  });
  reply_cursor(call, place == 0 ? 0 : tag << place_bits | place / Database::place_unit);
  reply_living(call, items);
}

void scan_elements(KeyspaceCall& call, Type type) {
  uint64_t cursor = cursor_in(call.arguments[2]);
  const Collection& collection = collection_at(call, call.arguments[1], type);
  ScanOptions options = collection.size() == 0 ? ScanOptions{} : options_in(call.arguments.subspan(3), false);
  Elements elements;
  if (collection.size() <= most_given_whole) {
    elements = elements_in(collection, {0, collection.size()});
    cursor = 0;
  } else {
    cursor = collection.scan(cursor, [&](const Element& element) {
      elements.push_back(element);
      return elements.size() < options.count;
    });
  }
  std::erase_if(elements, [&](const Element& element) { return !options.pattern.matches(element.name); });
  reply_cursor(call, cursor);
  if (type == Type::set) return reply_members(call, type, elements);
  // Here scores are strings in RESP3 too.
  const resp::Version version = call.reply.version();
  call.reply.set_version(resp::Version::resp2);
  reply_pairs(call, type, elements, false);
  call.reply.set_version(version);
}

}  // namespace sherd::sidecar
