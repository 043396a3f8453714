#include "sidecar/state/draft.hpp"

#include "sidecar/state/memberships.hpp"

namespace sherd::sidecar {

inline void Draft::note_edit(DatabaseId database, std::string_view key) {
  if ((*keyspace_)[records::watches].size() != 0 && database < limits::databases) {
    erase(records::watches, watch_group(database, key));
  }
}

void Draft::note_arrival(DatabaseId database, const Item& item) const {
  if (arrivals == nullptr || database >= limits::databases) return;
  if (item.type() != Type::list && item.type() != Type::sorted_set) return;
  arrivals->push_back({item.type(), {database, std::string(item.key())}});
}

void Draft::note_replacement(DatabaseId database, const Item* item, Item::Owner before) {
  replaced_collection_ |= before && before->type() != Type::string;
  undo_.push_back({.database = database, .item = item, .before = std::move(before)});
}

const Item& Draft::put(DatabaseId database, std::string_view key, std::string_view value) {
  note_edit(database, key);
  change_.add(PutString{database, bytes_of(key), bytes_of(value)});
  Database::Written written = (*keyspace_)[database].write(key, value, &saved_);
  if (written.in_place) {
    const auto size = static_cast<uint32_t>(value.size());
    undo_.push_back({Undo::Kind::overwritten, database, 0, size, size, written.after});
  } else {
    note_replacement(database, written.after, std::move(written.before));
  }
  return *written.after;
}

void Draft::patch(DatabaseId database, std::string_view key, size_t offset, std::string_view bytes) {
  note_edit(database, key);
  Database& keys = (*keyspace_)[database];
  const Item* present = keys.find(key);
  SHERD_ASSERT(present == nullptr || present->type() == Type::string);
  const size_t old_size = present == nullptr ? 0 : present->value().size();
  const size_t size = std::max(old_size, offset + bytes.size());
  SHERD_ASSERT(size <= limits::value_bytes);
  const Range range{static_cast<uint32_t>(size), static_cast<uint32_t>(offset), bytes_of(bytes)};
  change_.add(Operation(PatchString{{database, bytes_of(key), range}}));
  Database::Written written = keys.resize(key, size);
  grown_bytes_ += size - std::min(size, bytes.size() + (written.in_place ? old_size : 0));
  if (written.in_place) {
    saved_.append(present->value().substr(offset, bytes.size()));
    undo_.push_back({Undo::Kind::overwritten, database, range.offset, static_cast<uint32_t>(bytes.size()),
                     static_cast<int64_t>(old_size), present});
  } else {
    note_replacement(database, written.after, std::move(written.before));
  }
  keys.overwrite(*written.after, offset, bytes);
}

bool Draft::erase(DatabaseId database, std::string_view key) {
  Item::Owner before = (*keyspace_)[database].erase(key);
  if (!before) return false;
  change_.add(EraseKey{database, bytes_of(key)});
  note_replacement(database, nullptr, std::move(before));
  note_edit(database, key);
  return true;
}

void Draft::set_expiry(DatabaseId database, const Item& item, UnixTime expires_at) {
  note_edit(database, item.key());
  change_.add(SetExpiry{database, bytes_of(item.key()), expires_at});
  undo_.push_back({.kind = Undo::Kind::expiry, .database = database, .number = item.expires_at(), .item = &item});
  (*keyspace_)[database].set_expiry(item, expires_at);
}

std::string_view Draft::save_element(DatabaseId database, const Item& item, std::string_view name,
                                     const std::optional<Element>& present) {
  const size_t start = saved_.size();
  const std::string_view value = present ? present->value : std::string_view();
  saved_.append(name);
  saved_.append(value);
  undo_.push_back({Undo::Kind::element, database, static_cast<uint32_t>(name.size()),
                   static_cast<uint32_t>(value.size()), present ? 1 : 0, &item});
  return text_of(saved_.view().subspan(start, name.size()));
}

bool Draft::put_element(DatabaseId database, std::string_view key, Type type, const Element& element) {
  note_edit(database, key);
  Database& keys = (*keyspace_)[database];
  const Item* item = keys.find(key);
  if (item == nullptr) {
    Item::Owner made = Item::make(key, std::make_unique<Collection>(type));
    item = made.get();
    note_replacement(database, item, keys.put(std::move(made)));
    note_arrival(database, *item);
  }
  SHERD_ASSERT(item->type() == type);
  change_.choose(database, key, type);
  change_.add(PutElement{bytes_of(element.name), bytes_of(element.value)});
  const std::optional<Element> present = item->collection().find(element.name);
  save_element(database, *item, element.name, present);
  keys.put_element(*item, element);
  return !present;
}

bool Draft::erase_element(DatabaseId database, std::string_view key, std::string_view name) {
  Database& keys = (*keyspace_)[database];
  const Item* item = keys.find(key);
  const std::optional<Element> present = item == nullptr ? std::nullopt : item->collection().find(name);
  if (!present) return false;
  note_edit(database, key);
  change_.choose(database, key, item->type());
  change_.add(EraseElement{bytes_of(name)});
  keys.erase_element(*item, save_element(database, *item, name, present));
  if (item->collection().size() == 0) note_replacement(database, nullptr, keys.erase(item->key()));
  return true;
}

void Draft::move(DatabaseId database, const Item& item, DatabaseId new_database, std::string_view new_key) {
  SHERD_ASSERT(database != new_database || item.key() != new_key);
  if (item.type() == Type::string) {
    const Item& copy = put(new_database, new_key, item.value());
    if (item.expires_at() != no_expiry) set_expiry(new_database, copy, item.expires_at());
    erase(database, item.key());
    return;
  }
  erase(new_database, new_key);
  note_edit(database, item.key());
  note_edit(new_database, new_key);
  change_.add(MoveCollection{database, bytes_of(item.key()), new_database, bytes_of(new_key)});
  Keyspace::Moved moved = keyspace_->move(database, item, new_database, new_key);
  note_arrival(new_database, *moved.after);
  undo_.push_back({Undo::Kind::moved, new_database, 0, 0, database, moved.after, std::move(moved.shell)});
}

void Draft::empty(DatabaseId database) {
  Database& keys = (*keyspace_)[database];
  if (keys.size() == 0) return;
  std::vector<std::string> watched;
  (*keyspace_)[records::watches].for_each([&](const Item& record) {
    std::optional<KeyName> name = key_watched_by(record.key());
    if (name && name->database == database && keys.find(name->key) != nullptr) watched.push_back(std::move(name->key));
  });
  for (const std::string& key : watched) note_edit(database, key);
  change_.add(EmptyDatabase{database});
  emptied_.push_back(keys.take_all());
  undo_.push_back({.kind = Undo::Kind::emptied, .database = database});
}

uint64_t Draft::count_up(DatabaseId database, std::string_view key) {
  const Item* item = (*keyspace_)[database].find(key);
  const uint64_t number = 1 + (item == nullptr ? 0 : Word::number_in(item->value()));
  put(database, key, Word(number));
  return number;
}

ExtentId Draft::put_extent(ByteView bytes) {
  const ExtentId id = count_up(records::extents, latest_extent_key);
  put_element(records::extents, live_extents_key, Type::list, {Word(id), Word(uint64_t{bytes.size()})});
  change_.add(PutExtent{id, bytes});
  return id;
}

void Draft::erase_extent(ExtentId id) {
  if (erase_element(records::extents, live_extents_key, Word(id))) change_.add(EraseExtent{id});
}

void Draft::roll_back_to(const Mark& mark) {
  for (; undo_.size() > mark.edits; undo_.pop_back()) undo(undo_.back());
  change_.cut_to(mark.change_bytes);
  grown_bytes_ = mark.grown_bytes;
}

void Draft::undo(Undo& edit) {
  Database& keys = (*keyspace_)[edit.database];
  const auto take_saved = [&](size_t count) {
    saved_.resize(saved_.size() - count);
    return text_of({saved_.data() + saved_.size(), count});
  };
  switch (edit.kind) {
    case Undo::Kind::replaced: {
      const Item::Owner removed = edit.before ? keys.put(std::move(edit.before)) : keys.erase(edit.item->key());
      SHERD_ASSERT(removed.get() == edit.item);
      return;
    }
    case Undo::Kind::overwritten:
      keys.overwrite(*edit.item, edit.offset, take_saved(edit.count));
      return keys.shorten(*edit.item, static_cast<size_t>(edit.number));
    case Undo::Kind::expiry:
      return keys.set_expiry(*edit.item, edit.number);
    case Undo::Kind::element: {
      const std::string_view value = take_saved(edit.count);
      const std::string_view name = take_saved(edit.offset);
      return edit.number == 1 ? keys.put_element(*edit.item, {name, value}) : keys.erase_element(*edit.item, name);
    }
    case Undo::Kind::moved:
      edit.before->give_back(keys.erase(edit.item->key())->take_collection());
      (*keyspace_)[static_cast<DatabaseId>(edit.number)].put(std::move(edit.before));
      return;
    case Undo::Kind::emptied:
      keys = std::move(emptied_.back());
      return emptied_.pop_back();
  }
}

void Draft::keep() {
  if (replaced_collection_) {
    for (Undo& edit : undo_) keyspace_->discard(std::move(edit.before));
  }
  for (Database& database : std::exchange(emptied_, {})) keyspace_->discard(std::move(database));
  undo_.clear();
}

}  // namespace sherd::sidecar
