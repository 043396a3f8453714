#include "protocol/partition/recovery.hpp"

#include <algorithm>

namespace sherd::partition {

std::optional<size_t> fast_quorum(const Cluster& cluster) {
  if (cluster.quorums.kind == QuorumKind::grid) return std::nullopt;
  const Quorums quorums(cluster);
  const size_t n = cluster.voters().size();
  const size_t q1 = quorums.q1_size();
  return std::max({quorums.q2_size(), n + cluster.threshold - q1, (2 * n - q1) / 2 + 1});
}

const Vote* recover_slot(Slot slot, Promises promises, const Cluster& cluster) {
  std::vector<const Vote*> top;
  for (const std::vector<Vote>& votes : promises) {
    const auto vote = std::ranges::lower_bound(votes, slot, {}, &Vote::slot);
    if (vote == votes.end() || vote->slot != slot || (!top.empty() && vote->ballot < top.front()->ballot)) continue;
    if (!top.empty() && vote->ballot > top.front()->ballot) top.clear();
    top.push_back(&*vote);
  }
  // A Q2 held its shares before it was first proposed in a classic round, so there is nothing to count.
  if (top.empty() || !top.front()->fast) return top.empty() ? nullptr : top.front();

  // An entry that a Qf chose has lost at most the votes of those who did not promise. Only one can have so many left.
  const size_t needed = fast_quorum(cluster).value() + promises.size() - cluster.voters().size();
  const auto adopted = std::ranges::find_if(top, [&](const Vote* vote) {
    const auto same = [&](const Vote* other) { return other->entry.id == vote->entry.id; };
    return static_cast<size_t>(std::ranges::count_if(top, same)) >= needed;
  });
  return adopted == top.end() ? nullptr : *adopted;
}

}  // namespace sherd::partition
