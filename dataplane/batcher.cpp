#include "dataplane/batcher.hpp"

#include <algorithm>

namespace sherd {

void Batcher::add(SidecarRequest request) { waiting_.push_back(std::move(request)); }

bool Batcher::feed(Leader* leader) {
  bool proposed = false;
  while (!waiting_.empty()) {
    const Ballot ballot = std::visit([](const auto& request) { return request.ballot; }, waiting_.front());
    if (leader != nullptr && ballot == leader->ballot()) {
      if (!leader->has_room()) break;
      proposed = true;
      if (!carry_out(waiting_.front(), *leader)) continue;
    }
    waiting_.pop_front();
    proposed_bytes_ = 0;
  }
  return proposed;
}

bool Batcher::carry_out(const SidecarRequest& request, Leader& leader) {
  if (const auto* propose = std::get_if<Propose>(&request)) {
    leader.propose(next_piece(propose->change.bytes));
    return proposed_bytes_ == propose->change.bytes.size();
  }
  std::holds_alternative<BeginSnapshot>(request) ? leader.begin_snapshot() : leader.end_snapshot();
  return true;
}

DealtEntry Batcher::next_piece(const Bytes& change) {
  SHERD_ASSERT(!change.empty() && change.size() <= limits::change_bytes);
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
