#include "sidecar/state/keyspace.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <utility>

namespace sherd::sidecar {
namespace {

constexpr int shard_bits = std::countr_zero(Keyspace::shard_count);
constexpr size_t fewest_cells = 8;

/// The top bits pick the shard, and the bottom ones the cell.
size_t shard_of(uint64_t hash) { return hash >> (64 - shard_bits); }

size_t cost_of(const Item& item) { return Keyspace::item_overhead_bytes + item.key().size() + item.value().size(); }

}  // namespace

Keyspace::Keyspace(uint64_t seed) : seed_(seed), shards_(shard_count) {}

const Item* Keyspace::find(std::string_view key) const {
  const uint64_t hash = hash_of(key);
  const Shard& shard = shards_[shard_of(hash)];
  return shard.used == 0 ? nullptr : shard.cells[shard.locate(hash, key)].item.get();
}

Item::Owner Keyspace::put(Item::Owner item) {
  const uint64_t hash = hash_of(item->key());
  Shard& shard = shards_[shard_of(hash)];
  if (4 * shard.used >= 3 * shard.cells.size()) shard.resize(std::max(fewest_cells, 2 * shard.cells.size()));
  Cell& cell = shard.cells[shard.locate(hash, item->key())];
  memory_bytes_ += cost_of(*item);
  shard.memory_bytes += cost_of(*item);
  if (cell.item) {
    note_removal(shard, *cell.item);
  } else {
    cell.hash = hash;
    ++shard.used;
    ++size_;
  }
  return std::exchange(cell.item, std::move(item));
}

Item::Owner Keyspace::erase(std::string_view key) {
  const uint64_t hash = hash_of(key);
  Shard& shard = shards_[shard_of(hash)];
  if (shard.used == 0) return nullptr;
  const size_t index = shard.locate(hash, key);
  Item::Owner item = std::move(shard.cells[index].item);
  if (!item) return nullptr;
  note_removal(shard, *item);
  --size_;
  --shard.used;
  shard.close_gap(index);
  if (shard.cells.size() > fewest_cells && 8 * shard.used < shard.cells.size()) shard.resize(shard.cells.size() / 2);
  return item;
}

void Keyspace::for_each(const std::function<void(const Item&)>& visit) const {
  for (const Shard& shard : shards_) {
    for (const Cell& cell : shard.cells) {
      if (cell.item) visit(*cell.item);
    }
  }
}

bool Keyspace::operator==(const Keyspace& other) const {
  if (size_ != other.size_) return false;
  bool equal = true;
  for_each([&](const Item& item) {
    const Item* twin = other.find(item.key());
    equal = equal && twin != nullptr && twin->value() == item.value();
  });
  return equal;
}

std::vector<std::string> Keyspace::keys_in(size_t shard) const {
  std::vector<std::string> keys;
  keys.reserve(shards_[shard].used);
  for (const Cell& cell : shards_[shard].cells) {
    if (cell.item) keys.emplace_back(cell.item->key());
  }
  return keys;
}

void Keyspace::shed(size_t bytes) {
  watched_ = nullptr;
  const size_t kept = memory_bytes_ - std::min(memory_bytes_, bytes);
  for (auto shard = shards_.begin(); memory_bytes_ > kept; ++shard) {
    memory_bytes_ -= shard->memory_bytes;
    size_ -= shard->used;
    *shard = {};
  }
}

void Keyspace::note_removal(Shard& shard, const Item& item) {
  memory_bytes_ -= cost_of(item);
  shard.memory_bytes -= cost_of(item);
  if (watched_ == &item) watched_ = nullptr;
}

uint64_t Keyspace::hash_of(std::string_view key) const { return XXH3_64bits_withSeed(key.data(), key.size(), seed_); }

size_t Keyspace::Shard::locate(uint64_t hash, std::string_view key) const {
  const size_t mask = cells.size() - 1;
  size_t index = hash & mask;
  while (cells[index].item && (cells[index].hash != hash || cells[index].item->key() != key)) {
    index = (index + 1) & mask;
  }
  return index;
}

void Keyspace::Shard::close_gap(size_t gap) {
  const size_t mask = cells.size() - 1;
  for (size_t index = (gap + 1) & mask; cells[index].item; index = (index + 1) & mask) {
    // An item may move back only as far as the cell where a search for it starts.
    const size_t displacement = (index - cells[index].hash) & mask;
    if (displacement < ((index - gap) & mask)) continue;
    cells[gap] = std::move(cells[index]);
    gap = index;
  }
}

void Keyspace::Shard::resize(size_t count) {
  std::vector<Cell> old = std::exchange(cells, std::vector<Cell>(count));
  for (Cell& cell : old) {
    if (!cell.item) continue;
    size_t index = cell.hash & (count - 1);
    while (cells[index].item) index = (index + 1) & (count - 1);
    cells[index] = std::move(cell);
  }
}

}  // namespace sherd::sidecar
