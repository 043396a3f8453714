// Keeps one dealer's jobs from fighting over keys. Runs that are ready together and share a key gather into a party,
// which commits as one transaction. Those that come later wait until it is done, in the order of their coming.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "client/dealer/run.hpp"

namespace sherd::dealer {

struct Party {
  std::vector<Run> runs;
  /// Distinct.
  std::vector<partition::Tag> tags;
  size_t keys = 0;
  size_t dealt_bytes = 0;
  /// One of its runs keeps losing, so it takes on no further keys to lose by.
  bool wary = false;
};

class Claims {
 public:
  using Tags = std::span<const partition::Tag>;

  bool empty() const { return held_.empty() && awaited_.empty() && gathering_.empty(); }
  enum class Standing { free, gathering, taken };
  Standing standing(Tags tags) const;

  /// For a run whose tags are not taken. It is moved from unless it does not fit the parties that it would join.
  bool gather(Run& run, Tags tags);
  /// Ends the gathering. Each party's tags are taken until they are released.
  std::vector<Party> close();
  void release(Tags tags);

  /// Keeps later runs from overtaking one that waits for these.
  void await(Tags tags) { awaited_.insert(tags.begin(), tags.end()); }
  void forget_waiters() { awaited_.clear(); }

 private:
  std::unordered_set<partition::Tag, TagHash> held_;
  std::unordered_set<partition::Tag, TagHash> awaited_;
  std::unordered_map<partition::Tag, size_t, TagHash> gathering_;
  /// One that has joined another is left empty.
  std::vector<Party> parties_;
};

}  // namespace sherd::dealer
