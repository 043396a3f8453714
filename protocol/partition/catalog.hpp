// A node's records, with its own shares, in memory. It can be read as of one instant while it goes on changing.
#pragma once

#include <deque>
#include <memory>
#include <set>
#include <unordered_map>

#include "protocol/partition/record.hpp"

namespace sherd::partition {

/// With this many terms, an integer is due to be folded.
inline constexpr size_t crowded_terms = 64;

class Catalog {
 public:
  /// The records whose versions were above `after` when it was opened, as they were then.
  class Cursor {
    friend class Catalog;
    Version after_;
    Version through_;
    size_t next_shard_ = 0;
    std::deque<Listed> ready_;
    /// Changed without a new version, and so already taken.
    std::set<Key> taken_;
  };

  /// A secret salt keeps a tenant from choosing tags that collide.
  explicit Catalog(uint64_t salt = 0) : hash_{salt} {}

  uint64_t salt() const { return hash_.salt; }

  const Record* find(const Key& key) const;
  /// `edit` is given the record, or a blank one if there is none.
  template <typename Edit>
  void change(const Key& key, Edit edit) {
    Record& record = withdraw(key, false);
    edit(record);
    enter(key, record, record.held());
  }
  /// For an edit that leaves the version and the value as they are.
  template <typename Edit>
  void rearrange(const Key& key, Edit edit) {
    Record& record = withdraw(key, true);
    edit(record);
    enter(key, record, record.held());
  }
  void put(Listed listed);
  /// To an integer, in a time that does not depend on how many terms it has.
  void append(const Key& key, Version version, const Term& term);
  void purge_tombstones();

  /// These take a share only if the record lacks that very one, and say whether it did.
  bool mend(const Key& key, const Source& source, Share body);
  bool mend(const Key& key, const Source& source, Element element);

  /// `latest` is the highest version that any record has.
  std::shared_ptr<Cursor> open_cursor(Version latest, Version after = {});
  bool has_opened(const std::shared_ptr<Cursor>& cursor) const;
  /// At least one record and about that many bytes, or nothing once all have been given.
  std::vector<Listed> read(Cursor& cursor, size_t bytes) const;

  /// Tombstones included.
  size_t size() const { return size_; }
  size_t tombstones() const { return tombstones_.size(); }
  size_t weight() const { return weight_; }
  const std::set<Key>& lacking() const { return lacking_; }
  const std::set<Key>& crowded() const { return crowded_; }

 private:
  struct Hash {
    uint64_t salt = 0;
    size_t operator()(const Key& key) const noexcept;
  };
  using Shard = std::unordered_map<Key, Record, Hash>;
  /// So that growing, or a cursor's step, never takes long.
  static constexpr size_t shard_count = 1024;

  size_t shard_of(const Key& key) const { return hash_(key) >> 54; }
  Record* find_mutable(const Key& key);
  Record& withdraw(const Key& key, bool keeps_version);
  void enter(const Key& key, const Record& record, bool held);

  Hash hash_;
  /// Empty until the first record. Each is made when it gets its first.
  std::vector<std::unique_ptr<Shard>> shards_;
  size_t size_ = 0;
  size_t weight_ = 0;
  std::set<Key> tombstones_;
  std::set<Key> lacking_;
  std::set<Key> crowded_;
  std::vector<std::weak_ptr<Cursor>> cursors_;
};

}  // namespace sherd::partition
