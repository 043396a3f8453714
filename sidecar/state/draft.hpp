// One batch's edits to the leader's keyspace, made ahead of their commit. Commands write only through a draft, so
// every edit is both in the change that other nodes will apply and in the list that can undo it, and spoils whatever
// watches its key.
//
// Drafts on one keyspace are kept oldest first, or rolled back newest first. An item stays valid while it is in the
// keyspace; a string's may be replaced by any edit of its key. Keys and values that are given may be views of items.
#pragma once

#include <vector>

#include "sidecar/state/change.hpp"

namespace sherd::sidecar {

class Draft {
 public:
  explicit Draft(Keyspace& keyspace) : keyspace_(&keyspace) {}

  const Keyspace& keyspace() const { return *keyspace_; }

  /// Whatever the key held, it is now this string, and does not expire.
  const Item& put(DatabaseId database, std::string_view key, std::string_view value);
  /// Writes into a string, which grows with zeros as far as need be and keeps its expiry. The key may be absent.
  void patch(DatabaseId database, std::string_view key, size_t offset, std::string_view bytes);
  /// False if the key was absent.
  bool erase(DatabaseId database, std::string_view key);
  void set_expiry(DatabaseId database, const Item& item, UnixTime expires_at);
  /// The key must be absent, or of that type. True if the name is new.
  bool put_element(DatabaseId database, std::string_view key, Type type, const Element& element);
  /// The key must be absent or a collection, and goes with its last element. False if there was no such name.
  bool erase_element(DatabaseId database, std::string_view key, std::string_view name);
  /// Gives the value and its expiry to another key, whatever that held.
  void move(DatabaseId database, const Item& item, DatabaseId new_database, std::string_view new_key);
  void empty(DatabaseId database);

  /// Adds one to the number that a string holds as a Word, and returns it.
  uint64_t count_up(DatabaseId database, std::string_view key);
  ExtentId put_extent(ByteView bytes);
  void erase_extent(ExtentId id);

  struct Arrival {
    Type type = Type::list;
    KeyName name;
  };
  /// While this is set, each key at which a list or a sorted set appears is appended there.
  std::vector<Arrival>* arrivals = nullptr;

  ChangeWriter& change() { return change_; }
  const ChangeWriter& change() const { return change_; }

  /// What the edits cost any node: the change, and the strings that a few bytes of it make it allocate.
  size_t weight() const { return change_.size() + grown_bytes_; }

  struct Mark {
    size_t edits = 0;
    size_t change_bytes = 0;
    size_t grown_bytes = 0;

    size_t weight() const { return change_bytes + grown_bytes; }
  };
  Mark mark() const { return {undo_.size(), change_.size(), grown_bytes_}; }
  void roll_back_to(const Mark& mark);
  void roll_back() { roll_back_to({}); }
  /// The edits are committed. Hands what they replaced to the keyspace, to be freed bit by bit.
  void keep();

 private:
  struct Undo {
    enum class Kind : uint8_t {
      /// `item` took the place of `before`. Either may be null.
      replaced,
      /// `count` bytes at `offset` of the string are in `saved_`, and `number` was its size.
      overwritten,
      /// `number` was its expiry.
      expiry,
      /// A name of `offset` bytes is in `saved_`. If `number` is 1 it was present, and its `count` bytes follow.
      element,
      /// The collection came from `before`, in the database `number`.
      moved,
      /// The database is the last in `emptied_`.
      emptied,
    };

    Kind kind = Kind::replaced;
    DatabaseId database = 0;
    uint32_t offset = 0;
    uint32_t count = 0;
    int64_t number = 0;
    /// Owned by the keyspace, or by a later edit.
    const Item* item = nullptr;
    Item::Owner before;
  };

  void note_edit(DatabaseId database, std::string_view key);
  void note_arrival(DatabaseId database, const Item& item) const;
  void note_replacement(DatabaseId database, const Item* item, Item::Owner before);
  /// Returns a view of the name's copy.
  std::string_view save_element(DatabaseId database, const Item& item, std::string_view name,
                                const std::optional<Element>& present);
  void undo(Undo& edit);

  Keyspace* keyspace_;
  ChangeWriter change_;
  std::vector<Undo> undo_;
  /// What the edits that were made in place wrote over, end to end.
  Buffer saved_;
  std::vector<Database> emptied_;
  size_t grown_bytes_ = 0;
  bool replaced_collection_ = false;
};

}  // namespace sherd::sidecar
