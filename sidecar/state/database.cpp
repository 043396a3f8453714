#include "sidecar/state/database.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <bit>
#include <utility>

namespace sherd::sidecar {
namespace {

constexpr int shard_bits = std::countr_zero(Database::shard_count);
/// A hash's top bits pick the shard, and the next ones the cell.
constexpr uint64_t shard_span = uint64_t{1} << (64 - shard_bits);
constexpr size_t fewest_cells = 8;
constexpr size_t scan_cells = 128;
/// Past this, saving the old value for an undo costs more than a new item.
constexpr size_t most_overwritten_bytes = 512;

/// Enough for a short key and value, wherever in a cache line they start. The processor follows a long one by itself.
/// Unless this is inlined, GCC finds that it has no effect and drops the call.
[[gnu::always_inline]] inline void prefetch_item(const Item* item) {
  const auto* start = reinterpret_cast<const char*>(item);
  for (const size_t offset : {0, 48, 95}) __builtin_prefetch(start + offset);
}

size_t shard_at(uint64_t place) { return place / shard_span; }

}  // namespace

size_t Database::cost_of(const Item& item) {
  return item_overhead_bytes + item.key().size() + (item.expires_at() == no_expiry ? 0 : expiry_overhead_bytes) +
         (item.type() == Type::string ? item.value().size()
                                      : collection_overhead_bytes + item.collection().memory_bytes());
}

const Item* Database::find(std::string_view key) const { return find(hash_of(key), key); }

inline Item* Database::find(uint64_t hash, std::string_view key) const {
  if (size_ == 0) return nullptr;
  const Shard& shard = shards_[shard_at(hash)];
  return shard.used == 0 ? nullptr : shard.cells[shard.locate(hash, key)].item.get();
}

Database::Written Database::write(std::string_view key, std::string_view value, Buffer* overwritten) {
  const uint64_t hash = hash_of(key);
  Item* present = find(hash, key);
  if (present != nullptr && present->type() == Type::string && present->expires_at() == no_expiry &&
      present->value().size() == value.size() && value.size() <= most_overwritten_bytes) {
    if (overwritten != nullptr) overwritten->append(present->value());
    overwrite(*present, 0, value);
    return {.after = present, .in_place = true};
  }
  Item::Owner item = Item::make(key, value);
  const Item* after = item.get();
  return {put(hash, std::move(item)), after};
}

Database::Written Database::resize(std::string_view key, size_t size) {
  const uint64_t hash = hash_of(key);
  Item* present = find(hash, key);
  if (present != nullptr && present->type() != Type::string) present = nullptr;
  const size_t kept = present == nullptr ? 0 : std::min(size, present->value().size());
  if (present != nullptr && size <= present->room()) {
    shorten(*present, kept);
    std::fill_n(present->value_bytes() + kept, size - kept, 0);
    present->value_size_ = static_cast<uint32_t>(size);
    memory_bytes_ += size - kept;
    return {.after = present, .in_place = true};
  }
  Item::Owner item = Item::allocate(key, Type::string, size, present != nullptr ? Item::room_for(size) : size);
  if (present != nullptr) {
    item->roomy_ = 1;
    item->expires_at_ = present->expires_at_;
    std::ranges::copy(present->value(), item->value_bytes());
  }
  std::fill_n(item->value_bytes() + kept, size - kept, 0);
  const Item* after = item.get();
  return {put(hash, std::move(item)), after};
}

void Database::overwrite(const Item& item, size_t offset, std::string_view bytes) {
  SHERD_ASSERT(offset + bytes.size() <= item.value().size());
  if (!bytes.empty()) std::memmove(own(item).value_bytes() + offset, bytes.data(), bytes.size());
}

void Database::shorten(const Item& item, size_t size) {
  SHERD_ASSERT(size <= item.value().size());
  memory_bytes_ -= item.value().size() - size;
  own(item).value_size_ = static_cast<uint32_t>(size);
}

void Database::set_expiry(const Item& item, UnixTime expires_at) {
  if (item.expires_at() == expires_at) return;
  note_removal(item);
  own(item).expires_at_ = expires_at;
  if (expires_at != no_expiry) timers_.emplace(expires_at, &item);
  memory_bytes_ += cost_of(item);
}

void Database::put_element(const Item& item, const Element& element) {
  memory_bytes_ -= item.collection().memory_bytes();
  item.pointer()->put(element);
  memory_bytes_ += item.collection().memory_bytes();
}

void Database::erase_element(const Item& item, std::string_view name) {
  memory_bytes_ -= item.collection().memory_bytes();
  item.pointer()->erase(name);
  memory_bytes_ += item.collection().memory_bytes();
}

Item::Owner Database::put(Item::Owner item) {
  const uint64_t hash = hash_of(item->key());
  return put(hash, std::move(item));
}

Item::Owner Database::put(uint64_t hash, Item::Owner item) {
  if (shards_.empty()) shards_.resize(shard_count);
  Shard& shard = shards_[shard_at(hash)];
  if (4 * shard.used >= 3 * shard.cells.size()) shard.resize(std::max(fewest_cells, 2 * shard.cells.size()));
  Cell& cell = shard.cells[shard.locate(hash, item->key())];
  memory_bytes_ += cost_of(*item);
  if (cell.item) {
    note_removal(*cell.item);
  } else {
    cell.hash = hash;
    ++shard.used;
    ++size_;
  }
  // After the old one's has gone, which may compare equal.
  if (item->expires_at() != no_expiry) timers_.emplace(item->expires_at(), item.get());
  return std::exchange(cell.item, std::move(item));
}

Item::Owner Database::erase(std::string_view key) {
  if (size_ == 0) return nullptr;
  const uint64_t hash = hash_of(key);
  Shard& shard = shards_[shard_at(hash)];
  if (shard.used == 0) return nullptr;
  const size_t index = shard.locate(hash, key);
  Item::Owner item = std::move(shard.cells[index].item);
  if (!item) return nullptr;
  note_removal(*item);
  --size_;
  --shard.used;
  shard.close_gap(index);
  if (shard.cells.size() > fewest_cells && 8 * shard.used < shard.cells.size()) shard.resize(shard.cells.size() / 2);
  return item;
}

void Database::prefetch(std::span<const std::string_view> keys) const {
  if (size_ == 0) return;
  std::array<uint64_t, prefetch_keys> room;
  const std::span hashes = std::span(room).first(std::min(keys.size(), prefetch_keys));
  for (size_t index = 0; index < hashes.size(); ++index) {
    hashes[index] = hash_of(keys[index]);
    __builtin_prefetch(&shards_[shard_at(hashes[index])]);
  }
  for (const uint64_t hash : hashes) {
    const Shard& shard = shards_[shard_at(hash)];
    if (shard.used != 0) __builtin_prefetch(&shard.cells[shard.home(hash)]);
  }
  for (const uint64_t hash : hashes) {
    const Shard& shard = shards_[shard_at(hash)];
    if (shard.used == 0) continue;
    size_t index = shard.home(hash);
    while (shard.cells[index].item && shard.cells[index].hash != hash) index = (index + 1) & (shard.cells.size() - 1);
    if (const Item* item = shard.cells[index].item.get()) prefetch_item(item);
  }
}

void Database::for_each(const std::function<void(const Item&)>& visit) const {
  for (const Shard& shard : shards_) {
    for (const Cell& cell : shard.cells) {
      if (cell.item) visit(*cell.item);
    }
  }
}

bool Database::operator==(const Database& other) const {
  if (size_ != other.size_) return false;
  bool equal = true;
  for_each([&](const Item& item) {
    const Item* twin = other.find(item.key());
    equal = equal && twin != nullptr && twin->type() == item.type() && twin->expires_at() == item.expires_at() &&
            (item.type() == Type::string ? twin->value() == item.value() : twin->collection() == item.collection());
  });
  return equal;
}

uint64_t Database::scan(uint64_t from, std::vector<const Item*>& out) const {
  if (size_ == 0) return 0;
  const Shard& shard = shards_[shard_at(from)];
  const uint64_t start = from & ~(shard_span - 1);
  if (shard.used == 0) return start + shard_span;
  const size_t size = shard.cells.size();
  const size_t first = shard.home(from);
  const size_t count = std::min(std::max<size_t>(scan_cells, place_unit / (shard_span / size)), size - first);
  const uint64_t to = start + (first + count) * (shard_span / size);
  // An item whose home is among these cells may have been pushed past them, but not past an empty one.
  for (size_t step = 0; step < size; ++step) {
    const Cell& cell = shard.cells[(first + step) & (size - 1)];
    if (!cell.item && step >= count) break;
    if (!cell.item || cell.hash - from >= to - from) continue;
    prefetch_item(cell.item.get());
    out.push_back(cell.item.get());
  }
  return to;
}

void Database::shed(size_t bytes, const std::function<void(Item::Owner)>& take) {
  const size_t kept = memory_bytes_ - std::min(memory_bytes_, bytes);
  for (auto shard = shards_.begin(); memory_bytes_ > kept; ++shard) {
    for (Cell& cell : shard->cells) {
      if (!cell.item) continue;
      note_removal(*cell.item);
      take(std::move(cell.item));
    }
    size_ -= shard->used;
    *shard = {};
  }
}

void Database::note_removal(const Item& item) {
  memory_bytes_ -= cost_of(item);
  if (item.expires_at() != no_expiry) timers_.erase({item.expires_at(), &item});
}

uint64_t Database::hash_of(std::string_view key) const { return XXH3_64bits_withSeed(key.data(), key.size(), seed_); }

size_t Database::Shard::home(uint64_t hash) const {
  return hash << shard_bits >> (64 - std::countr_zero(cells.size()));
}

size_t Database::Shard::locate(uint64_t hash, std::string_view key) const {
  const size_t mask = cells.size() - 1;
  size_t index = home(hash);
  while (cells[index].item && (cells[index].hash != hash || cells[index].item->key() != key)) {
    index = (index + 1) & mask;
  }
  return index;
}

void Database::Shard::close_gap(size_t gap) {
  const size_t mask = cells.size() - 1;
  for (size_t index = (gap + 1) & mask; cells[index].item; index = (index + 1) & mask) {
    // An item may move back only as far as the cell where a search for it starts.
    const size_t displacement = (index - home(cells[index].hash)) & mask;
    if (displacement < ((index - gap) & mask)) continue;
    cells[gap] = std::move(cells[index]);
    gap = index;
  }
}

void Database::Shard::resize(size_t count) {
  std::vector<Cell> old = std::exchange(cells, std::vector<Cell>(count));
  for (Cell& cell : old) {
    if (!cell.item) continue;
    size_t index = home(cell.hash);
    while (cells[index].item) index = (index + 1) & (count - 1);
    cells[index] = std::move(cell);
  }
}

}  // namespace sherd::sidecar
