// One database's keys, in many small hash tables. A table is resized alone, so no command waits for more than a
// thousandth of the keys to move. Items lie in the order of their hashes, so a scan's place outlives any edit.
// The hash is seeded per process: clients cannot aim keys at one cell, and nothing replicated may depend on that order.
//
// It knows no time. A key that has expired is here until the leader erases it.
#pragma once

#include <functional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "base/bytes.hpp"
#include "sidecar/state/item.hpp"

namespace sherd::sidecar {

class Database {
 public:
  /// What an item costs beyond its key and value: its header, the allocator's, and its part of a table.
  static constexpr size_t item_overhead_bytes = 56;
  static constexpr size_t expiry_overhead_bytes = 48;
  static constexpr size_t collection_overhead_bytes = 200;
  /// A key never moves from one shard to another.
  static constexpr size_t shard_count = 1024;
  /// Every place in a scan is a multiple of this.
  static constexpr uint64_t place_unit = uint64_t{1} << 34;

  /// The most keys that one prefetch() takes: enough for their waits to overlap, and few enough to stay in the cache.
  static constexpr size_t prefetch_keys = 64;

  explicit Database(uint64_t seed) : seed_(seed) {}

  /// Null if the key is absent.
  const Item* find(std::string_view key) const;
  /// Loads into the cache what the first few of these keys lead to. Each would otherwise wait for memory alone, thrice.
  void prefetch(std::span<const std::string_view> keys) const;

  struct Written {
    /// Null if the key was absent, or if it keeps its item.
    Item::Owner before;
    const Item* after = nullptr;
    bool in_place = false;
  };
  /// Makes the key a string that does not expire. A short value takes the place of one of its own size, which saves an
  /// allocation and touches no other memory. The old one is then appended to `overwritten`, if that is given.
  Written write(std::string_view key, std::string_view value, Buffer* overwritten = nullptr);
  /// Makes the key a string of that size, cut or filled with zeros, and keeps its expiry.
  Written resize(std::string_view key, size_t size);
  /// Both return the item that had the key, if any.
  Item::Owner put(Item::Owner item);
  Item::Owner erase(std::string_view key);

  // For an item that is in this database.
  void overwrite(const Item& item, size_t offset, std::string_view bytes);
  void shorten(const Item& item, size_t size);
  void set_expiry(const Item& item, UnixTime expires_at);
  void put_element(const Item& item, const Element& element);
  /// If that leaves it empty, the caller erases the item.
  void erase_element(const Item& item, std::string_view name);

  size_t size() const { return size_; }
  size_t expiring() const { return timers_.size(); }
  /// Null if none expires.
  const Item* first_to_expire() const { return timers_.empty() ? nullptr : timers_.begin()->second; }
  /// Depends only on the contents, so every node reaches the memory cap at the same point.
  size_t memory_bytes() const { return memory_bytes_; }
  static size_t cost_of(const Item& item);
  void for_each(const std::function<void(const Item&)>& visit) const;
  bool operator==(const Database& other) const;

  /// Appends the next hundred or so items from a place, all of one shard, and returns the place after them. A scan
  /// starts at zero and ends there. It meets every key that is present throughout, and no key twice.
  uint64_t scan(uint64_t from, std::vector<const Item*>& out) const;
  /// Differs, but for chance, between databases whose places do not mean the same.
  uint64_t order_id() const { return hash_of("the order"); }

  /// Leaves the database empty at once, and returns what it held. The seed changes, because keys that came back in the
  /// order of their own scan would all crowd one end of a growing table.
  Database take_all() { return std::exchange(*this, Database(hash_of("the next seed"))); }
  /// Hands over the items of whole shards, until they come to `bytes` or none is left.
  void shed(size_t bytes, const std::function<void(Item::Owner)>& take);

 private:
  struct Cell {
    /// Kept here so that probing and resizing do not touch the items.
    uint64_t hash = 0;
    Item::Owner item;
  };

  /// Linear probing without tombstones. The cells number a power of two, or none, and some are always empty.
  struct alignas(32) Shard {
    std::vector<Cell> cells;
    size_t used = 0;

    /// Where a search for that hash starts.
    size_t home(uint64_t hash) const;
    /// The cell that holds the key, or the empty one where it would go.
    size_t locate(uint64_t hash, std::string_view key) const;
    void close_gap(size_t gap);
    void resize(size_t count);
  };

  using Timer = std::pair<UnixTime, const Item*>;
  /// Ties go by key and not by address, so that a simulation repeats.
  struct Sooner {
    bool operator()(const Timer& one, const Timer& other) const {
      return one.first != other.first ? one.first < other.first : one.second->key() < other.second->key();
    }
  };

  uint64_t hash_of(std::string_view key) const;
  Item* find(uint64_t hash, std::string_view key) const;
  Item::Owner put(uint64_t hash, Item::Owner item);
  void note_removal(const Item& item);
  static Item& own(const Item& item) { return const_cast<Item&>(item); }

  uint64_t seed_;
  /// None until the first key comes.
  std::vector<Shard> shards_;
  std::set<Timer, Sooner> timers_;
  size_t size_ = 0;
  size_t memory_bytes_ = 0;
};

}  // namespace sherd::sidecar
