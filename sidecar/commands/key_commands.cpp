// Commands for keys of any type.
#include "protocol/resp/integer.hpp"
#include "sidecar/commands/elements.hpp"
#include "sidecar/commands/families.hpp"
#include "sidecar/commands/help.hpp"
#include "sidecar/commands/scans.hpp"

namespace sherd::sidecar {
namespace {

constexpr std::string_view same_key_error = "ERR source and destination objects are the same";

void del(KeyspaceCall& call) {
  size_t erased = 0;
  for (const std::string_view key : call.arguments.subspan(1)) erased += call.keys.erase(key) ? 1 : 0;
  call.reply.count(erased);
}

void exists(KeyspaceCall& call) {
  size_t found = 0;
  for (const std::string_view key : call.arguments.subspan(1)) found += call.keys.find(key) != nullptr ? 1 : 0;
  call.reply.count(found);
}

void type(KeyspaceCall& call) {
  const Item* item = call.keys.find(call.arguments[1]);
  call.reply.status(item == nullptr ? "none" : name_of(item->type()));
}

const Item& renamed_item(const KeyspaceCall& call) {
  const Item* item = call.keys.find(call.arguments[1]);
  if (item == nullptr) refuse(no_key_error);
  return *item;
}

void rename(KeyspaceCall& call) {
  const Item& item = renamed_item(call);
  const DatabaseId database = call.keys.database;
  if (item.key() != call.arguments[2]) call.keys.draft.move(database, item, database, call.arguments[2]);
  call.reply.ok();
}

void move_unless_taken(KeyspaceCall& call, const Item* item, DatabaseId database, std::string_view key) {
  const bool moves = item != nullptr && call.keys.in(database).find(key) == nullptr;
  if (moves) call.keys.draft.move(call.keys.database, *item, database, key);
  call.reply.count(moves ? 1 : 0);
}

void renamenx(KeyspaceCall& call) {
  move_unless_taken(call, &renamed_item(call), call.keys.database, call.arguments[2]);
}

DatabaseId database_in(std::string_view word) {
  const int64_t number = integer_between(word, INT32_MIN, INT32_MAX);
  if (number < 0 || number >= static_cast<int64_t>(limits::databases)) refuse(database_error);
  return static_cast<DatabaseId>(number);
}

void move(KeyspaceCall& call) {
  const DatabaseId database = database_in(call.arguments[2]);
  if (database == call.keys.database) refuse(same_key_error);
  move_unless_taken(call, call.keys.find(call.arguments[1]), database, call.arguments[1]);
}

void copy(KeyspaceCall& call) {
  const Arguments words = call.arguments;
  DatabaseId database = call.keys.database;
  bool replaces = false;
  for (size_t index = 3; index < words.size(); ++index) {
    if (!is_second_of(words[index], "replace", "db")) {
      replaces = true;
    } else {
      if (++index == words.size()) refuse(syntax_error);
      database = database_in(words[index]);
    }
  }
  const std::string_view key = words[2];
  if (database == call.keys.database && key == words[1]) refuse(same_key_error);
  const Keys there = call.keys.in(database);
  const Item* item = call.keys.find(words[1]);
  if (item == nullptr || (there.find(key) != nullptr && !replaces)) return call.reply.count(0);
  if (item->type() == Type::string) {
    there.put(key, item->value());
  } else {
    limit_edits(item->collection().size());
    there.erase(key);
    item->collection().walk(0, [&](const Element& element) {
      there.put_element(key, item->type(), element);
      return !call.exhausted();
    });
  }
  if (item->expires_at() != no_expiry) there.set_expiry(*there.find(key), item->expires_at());
  call.reply.count(1);
}

/// A few keys near a random place. Among few keys, those after long gaps would be favoured, so then it gives them all.
std::vector<const Item*> some_items(const Database& database, Dice& dice) {
  std::vector<const Item*> items;
  if (database.size() <= Database::shard_count) {
    database.for_each([&](const Item& item) { items.push_back(&item); });
    return items;
  }
  for (uint64_t place = dice.draw() * Database::place_unit; items.empty();) place = database.scan(place, items);
  return items;
}

void randomkey(KeyspaceCall& call) {
  while (call.keys.all().size() != 0) {
    std::vector<const Item*> items = some_items(call.keys.all(), call.dice());
    std::erase_if(items,
                  [&](const Item* item) { return call.keys.has_expired(*item) && !call.keys.find(item->key()); });
    if (!items.empty()) return call.reply.bulk(items[call.dice().below(items.size())]->key());
  }
  call.reply.null();
}

/// What Redis would choose for this value, with its default settings. Sherd has one representation for each type.
std::string_view encoding_of(const Item& item) {
  const auto is_compact = [&](size_t most, auto test) {
    const Collection& collection = item.collection();
    return collection.size() <= most && std::ranges::all_of(elements_in(collection, {0, collection.size()}), test);
  };
  const auto is_short = [](const Element& element) {
    return std::max(element.name.size(), element.value.size()) <= 64;
  };
  const auto is_number = [](const Element& element) { return resp::parse_integer(element.name).has_value(); };
  switch (item.type()) {
    case Type::hash:
      return is_compact(512, is_short) ? "listpack" : "hashtable";
    case Type::list:
      return "quicklist";
    case Type::set:
      return is_compact(512, is_number) ? "intset" : "hashtable";
    case Type::sorted_set:
      return is_compact(128, is_short) ? "listpack" : "skiplist";
    default:
      if (resp::parse_integer(item.value())) return "int";
      return item.value().size() <= 44 ? "embstr" : "raw";
  }
}

void object_encoding(KeyspaceCall& call) {
  const Item* item = call.keys.find(call.arguments[2]);
  item == nullptr ? call.reply.null() : call.reply.bulk(encoding_of(*item));
}

/// No value is shared, and no read leaves a trace.
template <int64_t figure>
void object_figure(KeyspaceCall& call) {
  call.keys.find(call.arguments[2]) == nullptr ? call.reply.null() : call.reply.integer(figure);
}

void object_freq(KeyspaceCall& call) {
  if (call.keys.find(call.arguments[2]) == nullptr) return call.reply.null();
  refuse(
      "ERR An LFU maxmemory policy is not selected, access frequency not tracked. Please note that when switching "
      "between policies at runtime LRU and LFU data will take some time to adjust.");
}

/// Whatever was answered before is durable on a quorum, so there is nothing to wait for.
void wait(KeyspaceCall& call) {
  const int64_t replicas = integer_in(call.arguments[1]);
  const int64_t timeout = integer_in(call.arguments[2], "ERR timeout is not an integer or out of range");
  if (timeout < 0) refuse("ERR timeout is negative");
  if (timeout > INT64_MAX - call.now()) refuse("ERR timeout is out of range");
  call.reply.integer(std::clamp<int64_t>(replicas, 0, call.occasion.facilities.replicas));
}

using enum Command::Flag;

constexpr Command::Keys second_word{2, 2, 1};

constexpr auto rows = std::to_array<Command>({
    {"copy", -3, write | deny_oom, two_keys, copy, "Copy a key"},
    {"del", -2, write, only_keys, del, "Remove keys"},
    {"exists", -2, readonly | fast, only_keys, exists, "Count the given keys that are present"},
    {"keys", 2, readonly | all_keys, no_keys, list_keys, "List the keys that match a pattern"},
    {"move", 3, write | fast, one_key, move, "Move a key to another database"},
    {"object", -2, container, no_keys, {}, "Describe how a value is kept"},
    {"object|encoding", 3, readonly, second_word, object_encoding, "Name the encoding that Redis would use"},
    {"object|freq", 3, readonly, second_word, object_freq, "Say that use is not counted"},
    {"object|help", 2, 0, no_keys, help, help_summary},
    {"object|idletime", 3, readonly, second_word, object_figure<0>, "Give 0 for a key that is present"},
    {"object|refcount", 3, readonly, second_word, object_figure<1>, "Give 1 for a key that is present"},
    {"randomkey", 1, readonly | all_keys, no_keys, randomkey, "Draw a key"},
    {"rename", 3, write, two_keys, rename, "Rename a key"},
    {"renamenx", 3, write | fast, two_keys, renamenx, "Rename a key if the new name is free"},
    {"scan", -2, readonly | all_keys, no_keys, scan_keys, "List keys bit by bit"},
    {"touch", -2, readonly | fast, only_keys, exists, "Count the given keys that are present"},
    {"type", 2, readonly | fast, one_key, type, "Name a key's type"},
    {"unlink", -2, write | fast, only_keys, del, "Remove keys"},
    {"wait", 3, no_script, no_keys, wait, "Confirm that earlier writes are replicated"},
});

}  // namespace

Family key_commands() { return {"generic", refusing<rows>}; }

}  // namespace sherd::sidecar
