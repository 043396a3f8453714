#include "dataplane/batcher.hpp"

#include <algorithm>

namespace sherd {

void Batcher::add(Propose propose) {
  SHERD_ASSERT(!propose.change.bytes.empty() && propose.change.bytes.size() <= limits::change_bytes);
  waiting_.push_back(std::move(propose));
}

bool Batcher::feed(Leader* leader) {
  bool proposed = false;
  while (!waiting_.empty()) {
    const bool current = leader != nullptr && waiting_.front().ballot == leader->ballot();
    if (current) {
      if (!leader->has_room()) break;
      leader->propose(next_piece());
      proposed = true;
    }
    if (!current || proposed_bytes_ == waiting_.front().change.bytes.size()) {
      waiting_.pop_front();
      proposed_bytes_ = 0;
    }
  }
  return proposed;
}

DealtEntry Batcher::next_piece() {
  const Bytes& change = waiting_.front().change.bytes;
  const bool first = proposed_bytes_ == 0;
  const size_t bytes = std::min(limits::entry_bytes, change.size() - proposed_bytes_);
  DealtEntry entry{.secret = {change.slice(proposed_bytes_, bytes)}};
  proposed_bytes_ += bytes;
  if (proposed_bytes_ == change.size()) {
    entry.header.kind = first ? EntryKind::change : EntryKind::last_piece;
  } else {
    entry.header.kind = first ? EntryKind::first_piece : EntryKind::middle_piece;
  }
  entry.header.scheme = choose_scheme(cluster_.scheme, cluster_.threshold, bytes);
  entry.dealing =
      Dealing::fresh(entry.header.scheme, cluster_.threshold, entry.secret, tuning_.coefficients, randomness_);
  return entry;
}

}  // namespace sherd
