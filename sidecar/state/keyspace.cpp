#include "sidecar/state/keyspace.hpp"

namespace sherd::sidecar {
namespace {

constexpr size_t most_freed_at_once = 1024;

}  // namespace

Keyspace::Keyspace(uint64_t seed) {
  databases_.reserve(database_count);
  for (DatabaseId database = 0; database < database_count; ++database) databases_.emplace_back(seed + database);
}

size_t Keyspace::size() const {
  size_t keys = 0;
  for (const Database& database : std::span(databases_).first(limits::databases)) keys += database.size();
  return keys;
}

size_t Keyspace::memory_bytes() const {
  size_t bytes = 0;
  for (const Database& database : databases_) bytes += database.memory_bytes();
  return bytes;
}

Keyspace::Moved Keyspace::move(DatabaseId from, const Item& item, DatabaseId to, std::string_view key) {
  Moved moved{databases_[from].erase(item.key())};
  Item::Owner renamed = Item::make(key, moved.shell->take_collection());
  moved.after = renamed.get();
  const Item::Owner present = databases_[to].put(std::move(renamed));
  SHERD_ASSERT(!present);
  databases_[to].set_expiry(*moved.after, moved.shell->expires_at());
  if (moves_ != nullptr) moves_->push_back({to, std::string(key)});
  return moved;
}

void Keyspace::discard(Item::Owner item) {
  if (item && item->holds_collection() && item->collection().size() > most_freed_at_once) {
    discarded_collections_.push_back(item->take_collection());
  }
}

void Keyspace::discard(Database database) {
  if (database.size() != 0) discarded_databases_.push_back(std::move(database));
}

void Keyspace::discard_all() {
  for (Database& database : databases_) discard(database.take_all());
}

bool Keyspace::shed(size_t bytes) {
  if (!discarded_collections_.empty()) {
    discarded_collections_.front()->shed(bytes);
    if (discarded_collections_.front()->size() == 0) discarded_collections_.pop_front();
    return true;
  }
  if (discarded_databases_.empty()) return false;
  discarded_databases_.front().shed(bytes, [this](Item::Owner item) { discard(std::move(item)); });
  if (discarded_databases_.front().size() == 0) discarded_databases_.pop_front();
  return true;
}

}  // namespace sherd::sidecar
