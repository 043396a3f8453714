// The keys and their values, in many small hash tables. A table is resized alone, so no command waits for more than
// a thousandth of the keyspace to move. Items lie in the order of their hashes, so a scan's place outlives any edit.
// The hash is seeded per process: clients cannot aim keys at one cell, and nothing replicated may depend on that order.
#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "base/bytes.hpp"
#include "sidecar/state/item.hpp"

namespace sherd::sidecar {

class Keyspace {
 public:
  /// What an item costs beyond its key and value: its header, the allocator's, and its part of a table.
  static constexpr size_t item_overhead_bytes = 56;
  /// A key never moves from one shard to another.
  static constexpr size_t shard_count = 1024;

  /// The most keys that one prefetch() takes: enough for their waits to overlap, and few enough to stay in the cache.
  static constexpr size_t prefetch_keys = 64;

  explicit Keyspace(uint64_t seed);

  /// Null if the key is absent.
  const Item* find(std::string_view key) const;
  struct Written {
    /// Null if the key was absent, or if it keeps its item.
    Item::Owner before;
    const Item* after = nullptr;
    bool in_place = false;
  };
  /// A short value takes the place of one of its own size, which saves an allocation and touches no other memory. The
  /// old one is then appended to `overwritten`, if that is given.
  Written write(std::string_view key, std::string_view value, Buffer* overwritten = nullptr);
  /// Both return the item that had the key, if any.
  Item::Owner put(Item::Owner item);
  Item::Owner erase(std::string_view key);
  /// Loads into the cache what the first few of these keys lead to. Each would otherwise wait for memory alone, thrice.
  void prefetch(std::span<const std::string_view> keys) const;

  size_t size() const { return size_; }
  /// Depends only on the contents, so every node reaches the memory cap at the same point.
  size_t memory_bytes() const { return memory_bytes_; }
  void for_each(const std::function<void(const Item&)>& visit) const;
  bool operator==(const Keyspace& other) const;

  /// Appends the next hundred or so items from a place, all of one shard, and returns the place after them. A scan
  /// starts at zero and ends there. It meets every key that is present throughout, and no key twice.
  uint64_t scan(uint64_t from, std::vector<const Item*>& out) const;
  static size_t shard_at(uint64_t place);
  size_t memory_bytes_in(size_t shard) const { return shards_[shard].memory_bytes; }
  /// Until the next call, watched() is the item that the key has now, or null once the key has been written.
  void watch(std::string_view key) { watched_ = find(key); }
  const Item* watched() const { return watched_; }

  /// Leaves the keyspace empty at once, and returns what it held, to be freed by shed(). The seed changes, because
  /// keys that came back in the order of their own scan would all crowd one end of a growing table.
  Keyspace take_all() { return std::exchange(*this, Keyspace(hash_of("the next seed"))); }
  /// Empties whole shards until at least `bytes` are freed or nothing is left.
  void shed(size_t bytes);

 private:
  struct Cell {
    /// Kept here so that probing and resizing do not touch the items.
    uint64_t hash = 0;
    Item::Owner item;
  };

  /// Linear probing without tombstones. The cells number a power of two, or none, and some are always empty.
  struct alignas(64) Shard {
    std::vector<Cell> cells;
    size_t used = 0;
    size_t memory_bytes = 0;

    /// Where a search for that hash starts.
    size_t home(uint64_t hash) const;
    /// The cell that holds the key, or the empty one where it would go.
    size_t locate(uint64_t hash, std::string_view key) const;
    void close_gap(size_t gap);
    void resize(size_t count);
  };

  uint64_t hash_of(std::string_view key) const;
  Item::Owner put(uint64_t hash, Item::Owner item);
  void note_removal(Shard& shard, const Item& item);

  uint64_t seed_;
  std::vector<Shard> shards_;
  size_t size_ = 0;
  size_t memory_bytes_ = 0;
  const Item* watched_ = nullptr;
};

}  // namespace sherd::sidecar
