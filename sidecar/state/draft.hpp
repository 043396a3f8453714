// One batch's edits to the leader's keyspace, made ahead of their commit. Commands write only through a draft, so
// every edit is both in the change that other nodes will apply and in the list that can undo it.
//
// Drafts on one keyspace are destroyed oldest first, which keeps their edits, or rolled back newest first.
#pragma once

#include <vector>

#include "sidecar/state/change.hpp"

namespace sherd::sidecar {

class Draft {
 public:
  explicit Draft(Keyspace& keyspace) : keyspace_(&keyspace) {}

  /// An item found here stays readable after this draft replaces or erases it.
  const Keyspace& keyspace() const { return *keyspace_; }
  void put(std::string_view key, std::string_view value);
  /// False if the key was absent.
  bool erase(std::string_view key);

  ChangeWriter& change() { return change_; }
  const ChangeWriter& change() const { return change_; }
  void roll_back();

 private:
  struct Undo {
    /// Null if the key was absent.
    Item::Owner before;
    /// Null if it was erased. Owned by the keyspace, or by a later Undo.
    const Item* after = nullptr;
  };

  Keyspace* keyspace_;
  ChangeWriter change_;
  std::vector<Undo> undo_;
};

}  // namespace sherd::sidecar
