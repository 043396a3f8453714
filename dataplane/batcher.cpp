#include "dataplane/batcher.hpp"

#include <algorithm>

namespace sherd {

void Batcher::add(SidecarRequest request) { waiting_.push_back(std::move(request)); }

bool Batcher::feed(Leader* leader) {
  bool proposed = false;
  while (!waiting_.empty()) {
    const Ballot ballot = std::visit([](const auto& request) { return request.ballot; }, waiting_.front());
    if (leader != nullptr && ballot == leader->ballot()) {
      if (!leader->has_room() || (std::holds_alternative<Decree>(waiting_.front()) && !leader->may_decree())) break;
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
  if (const auto* decree = std::get_if<Decree>(&request)) {
    leader.propose({.header = {.kind = decree->kind, .public_body = decree->public_body}});
  } else {
    std::holds_alternative<BeginSnapshot>(request) ? leader.begin_snapshot() : leader.end_snapshot();
  }
  return true;
}

DealtEntry Batcher::next_piece(const Bytes& change) {
  SHERD_ASSERT(!change.empty() && change.size() <= limits::change_bytes);
  const size_t bytes = std::min(limits::entry_bytes, change.size() - proposed_bytes_);
  DealtEntry entry{.secret = {change.slice(proposed_bytes_, bytes)}};
  entry.header.kind = kind_of_piece(proposed_bytes_, change.size());
  proposed_bytes_ += bytes;
  entry.header.scheme = choose_scheme(cluster_.scheme, cluster_.threshold, bytes);
  entry.dealing =
      Dealing::fresh(entry.header.scheme, cluster_.threshold, entry.secret, tuning_.coefficients, randomness_);
  return entry;
}

}  // namespace sherd
