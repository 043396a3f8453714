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

  /// An item found here may be gone, or have another value, after the next edit.
  const Keyspace& keyspace() const { return *keyspace_; }
  void put(std::string_view key, std::string_view value);
  /// False if the key was absent.
  bool erase(std::string_view key);

  ChangeWriter& change() { return change_; }
  const ChangeWriter& change() const { return change_; }
  void roll_back();

 private:
  Keyspace* keyspace_;
  ChangeWriter change_;
  /// `after` is null if the key was erased. Otherwise it is owned by the keyspace, or by a later edit.
  std::vector<Keyspace::Written> undo_;
  /// The old values of the edits that were made in place, end to end.
  Buffer overwritten_;
};

}  // namespace sherd::sidecar
