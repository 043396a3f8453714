// The databases that clients select, and after them those in which Sherd keeps its own replicated records. These are
// keys and collections like any others, so diffs, rollback and snapshots need to know nothing about them.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "base/limits.hpp"
#include "sidecar/state/database.hpp"

namespace sherd::sidecar {

using DatabaseId = uint16_t;

/// The numbers are on disk. Each one's layout is described by the file that is named.
namespace records {
/// scripting/script_commands.cpp
inline constexpr DatabaseId scripts = 16;
/// state/memberships.hpp
inline constexpr DatabaseId watches = 17;
/// commands/channel_commands.cpp
inline constexpr DatabaseId subscriptions = 18;
/// commands/once_commands.cpp
inline constexpr DatabaseId once = 19;
/// state/stream.hpp
inline constexpr DatabaseId streams = 20;
/// state/extents.hpp
inline constexpr DatabaseId extents = 21;
}  // namespace records

static_assert(limits::databases == records::scripts);
inline constexpr DatabaseId database_count = records::extents + 1;

struct KeyName {
  DatabaseId database = 0;
  std::string key;
};

class Keyspace {
 public:
  explicit Keyspace(uint64_t seed);

  Database& operator[](DatabaseId database) { return databases_[database]; }
  const Database& operator[](DatabaseId database) const { return databases_[database]; }

  /// Of clients' keys.
  size_t size() const;
  /// Of all databases.
  size_t memory_bytes() const;
  /// What counts toward the memory cap. Watches and subscriptions do not, or a user who may only read could stop all
  /// writers. Their nodes' budgets for clients bound them.
  size_t capped_bytes() const {
    return memory_bytes() - databases_[records::watches].memory_bytes() -
           databases_[records::subscriptions].memory_bytes();
  }
  bool operator==(const Keyspace& other) const { return databases_ == other.databases_; }

  struct Moved {
    /// The old key's item, emptied.
    Item::Owner shell;
    const Item* after = nullptr;
  };
  /// Gives a collection and its expiry to a key that is absent.
  Moved move(DatabaseId from, const Item& item, DatabaseId to, std::string_view key);
  /// While set, every key to which a collection moves is appended there. A scan could miss it.
  void report_moves_to(std::vector<KeyName>* moves) { moves_ = moves; }
  void stop_reporting_to(const std::vector<KeyName>* moves) {
    if (moves_ == moves) moves_ = nullptr;
  }
  /// Tells one copy of the state from the next.
  uint64_t next_copy() { return ++copies_; }

  /// What is large is freed by shed(), since freeing it at once would hold up the node.
  void discard(Item::Owner item);
  void discard(Database database);
  void discard_all();
  /// Frees about that much. False if there was nothing.
  bool shed(size_t bytes);

 private:
  std::vector<Database> databases_;
  std::vector<KeyName>* moves_ = nullptr;
  uint64_t copies_ = 0;
  std::deque<Database> discarded_databases_;
  std::deque<std::unique_ptr<Collection>> discarded_collections_;
};

}  // namespace sherd::sidecar
