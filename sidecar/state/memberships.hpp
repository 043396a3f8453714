// Watches and subscriptions are replicated records, so that they are exact and outlive a change of leader. Each kind
// has a database, in which a group is a set of callers, and "@" and a caller is the set of the groups that it has
// joined.
//
// In records::watches, the group of "k", a database and a key holds the callers for whom that key is untouched. Any
// edit of the key erases the group.
#pragma once

#include <string>

#include "sidecar/state/draft.hpp"

namespace sherd::sidecar {

std::string watch_group(DatabaseId database, std::string_view key);
/// Nothing unless it is a group of watchers.
std::optional<KeyName> key_watched_by(std::string_view group);

class Memberships {
 public:
  Memberships(Draft& draft, DatabaseId database) : draft_(draft), database_(database) {}

  /// Does nothing if the caller has joined before, even if the group has been erased since.
  void join(const Caller& caller, std::string_view group);
  void leave(const Caller& caller, std::string_view group);
  void leave_all(const Caller& caller);
  /// For every caller whose session has ended.
  void leave_all_but(const Sessions& sessions);

  /// Whether or not they have been erased since.
  std::vector<std::string> groups_of(const Caller& caller) const;
  bool holds(std::string_view group, const Caller& caller) const;
  size_t count(std::string_view group) const;
  std::vector<Caller> members(std::string_view group) const;

 private:
  const Collection* find(std::string_view key) const;

  Draft& draft_;
  DatabaseId database_;
};

}  // namespace sherd::sidecar
