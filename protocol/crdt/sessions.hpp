// What a replica remembers of its dealers, so that an update which is sent again counts once. The sessions that were
// used longest ago make way for new ones.
#pragma once

#include <deque>
#include <map>

#include "protocol/crdt/notes.hpp"

namespace sherd::crdt {

class Sessions {
 public:
  struct Session {
    uint64_t last = 0;
    /// Of the updates up to the last.
    std::deque<Status> statuses;
    uint64_t used_at = 0;
  };

  const Session* find(const SessionKey& key) const;
  size_t size() const { return sessions_.size(); }
  /// About what they take in a snapshot.
  size_t weight() const { return sessions_.size() * sizeof(Progress) + statuses_; }
  /// Whom to forget before that tenant can have another, if anybody.
  std::optional<SessionKey> in_the_way_of(TenantId tenant) const;
  /// Each with all that it has, the one used longest ago first.
  std::vector<Progress> all() const;

  void take(const Progress& progress);
  void forget(const SessionKey& key);

 private:
  std::map<SessionKey, Session> sessions_;
  uint64_t uses_ = 0;
  size_t statuses_ = 0;
};

}  // namespace sherd::crdt
