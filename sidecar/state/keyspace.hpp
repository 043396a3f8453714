// The keys and their values, in many small hash tables. A table is resized alone, so no command waits for more than
// a thousandth of the keyspace to move. The hash is seeded per process: clients cannot aim keys at one cell, and
// nothing replicated may depend on the order of items.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "sidecar/state/item.hpp"

namespace sherd::sidecar {

class Keyspace {
 public:
  /// What an item costs beyond its key and value: its header, the allocator's, and its part of a table.
  static constexpr size_t item_overhead_bytes = 56;
  /// A key never moves from one shard to another.
  static constexpr size_t shard_count = 1024;

  explicit Keyspace(uint64_t seed);

  /// Null if the key is absent.
  const Item* find(std::string_view key) const;
  /// Both return the item that had the key, if any.
  Item::Owner put(Item::Owner item);
  Item::Owner erase(std::string_view key);

  size_t size() const { return size_; }
  /// Depends only on the contents, so every node reaches the memory cap at the same point.
  size_t memory_bytes() const { return memory_bytes_; }
  void for_each(const std::function<void(const Item&)>& visit) const;
  bool operator==(const Keyspace& other) const;

  std::vector<std::string> keys_in(size_t shard) const;
  size_t memory_bytes_in(size_t shard) const { return shards_[shard].memory_bytes; }
  /// Until the next call, watched() is the item that the key has now, or null once the key has been written.
  void watch(std::string_view key) { watched_ = find(key); }
  const Item* watched() const { return watched_; }

  /// Leaves the keyspace empty at once, and returns what it held, to be freed by shed().
  Keyspace take_all() { return std::exchange(*this, Keyspace(seed_)); }
  /// Empties whole shards until at least `bytes` are freed or nothing is left.
  void shed(size_t bytes);

 private:
  struct Cell {
    /// Kept here so that probing and resizing do not touch the items.
    uint64_t hash = 0;
    Item::Owner item;
  };

  /// Linear probing without tombstones. The cells number a power of two, or none, and some are always empty.
  struct Shard {
    std::vector<Cell> cells;
    size_t used = 0;
    size_t memory_bytes = 0;

    /// The cell that holds the key, or the empty one where it would go.
    size_t locate(uint64_t hash, std::string_view key) const;
    void close_gap(size_t gap);
    void resize(size_t count);
  };

  uint64_t hash_of(std::string_view key) const;
  void note_removal(Shard& shard, const Item& item);

  uint64_t seed_;
  std::vector<Shard> shards_;
  size_t size_ = 0;
  size_t memory_bytes_ = 0;
  const Item* watched_ = nullptr;
};

}  // namespace sherd::sidecar
