#include "protocol/partition/followers.hpp"

#include <algorithm>

namespace sherd::partition {
namespace {

constexpr size_t most_backlog = 4 * MiB;
/// By the records' weight, which includes the shares that are left out.
constexpr size_t transfer_piece_bytes = 512 * KiB;
constexpr int heartbeats_missed = 4;

}  // namespace

Followers::Followers(Surroundings& around, const Ballot& ballot, Instant now)
    : around_(around), ballot_(ballot), heartbeat_at_(now) {
  for (const NodeId peer : around.linked) followers_[peer].heard_at = now;
}

void Followers::on_link(NodeId peer, Instant now) {
  followers_.erase(peer);
  if (!around_.linked.contains(peer)) return;
  followers_[peer].heard_at = now;
  tell(peer, Heartbeat{true});
}

void Followers::on_progress(NodeId peer, const Progress& progress, Instant now) {
  const auto found = followers_.find(peer);
  if (found == followers_.end()) return;
  Follower& follower = found->second;
  follower.heard_at = now;
  follower.forgot_through = progress.forgot_through;
  follower.lacking = progress.lacking;
  if (!progress.whole || std::exchange(follower.introduced, true)) return;
  follower.hollow = progress.hollow;
  follower.told_chosen = progress.applied;
}

bool Followers::has_room(NodeId peer) const { return around_.post.backlog(peer) < most_backlog; }

bool Followers::is_current(const Follower& follower) const {
  return follower.introduced && !follower.hollow && !follower.transfer &&
         follower.told_chosen >= around_.holder.applied();
}

void Followers::catch_up(NodeId peer, Follower& follower) {
  Holder& holder = around_.holder;
  while (!is_current(follower) && has_room(peer)) {
    const Entry* next = follower.hollow || follower.transfer ? nullptr : holder.chosen(follower.told_chosen + 1);
    if (next != nullptr) {
      tell(peer, Chosen{++follower.told_chosen, *next});
      continue;
    }
    Transfer piece{.first = !follower.transfer};
    if (piece.first) {
      follower.transfer = holder.open_cursor();
      follower.transfer_core = around_.core();
    }
    piece.records = holder.catalog().read(*follower.transfer, transfer_piece_bytes);
    for (Listed& listed : piece.records) listed.record = listed.record.without_shares();
    const bool last = piece.records.empty();
    if (last) {
      follower.told_chosen = follower.transfer_core.applied;
      follower.hollow = false;
      follower.transfer.reset();
      piece.core = std::exchange(follower.transfer_core, {});
    }
    tell(peer, std::move(piece));
    // One piece a turn leaves time for everything else.
    if (!last) return;
  }
}

void Followers::feed(const Proposals& proposals, Slot fast_from, Instant now) {
  const bool beat = now >= heartbeat_at_;
  if (beat) heartbeat_at_ = now + around_.tuning.heartbeat;
  for (auto& [peer, follower] : followers_) {
    if (beat && has_room(peer)) tell(peer, Heartbeat{!follower.introduced});
    if (!follower.introduced) continue;
    catch_up(peer, follower);
    if (!is_current(follower)) continue;
    for (auto next = proposals.upper_bound(follower.told_proposed); next != proposals.end() && has_room(peer); ++next) {
      tell(peer, Accept{next->first, next->second});
      follower.told_proposed = next->first;
    }
    if (fast_from != Slot{} && !std::exchange(follower.told_fast, true)) tell(peer, Open{fast_from});
  }
}

void Followers::tell(NodeId peer, const Instruction& instruction) {
  around_.post.send(peer, Consensus{Lead{ballot_, instruction}});
}

void Followers::tell(const Instruction& instruction, bool anyone) {
  const PeerMessage message = Consensus{Lead{ballot_, instruction}};
  for (const auto& [peer, follower] : followers_) {
    if (has_room(peer) && (anyone || is_current(follower))) around_.post.send(peer, message);
  }
}

NodeSet Followers::heard_since(Instant time) const {
  NodeSet heard{around_.self};
  for (const auto& [peer, follower] : followers_) {
    if (follower.heard_at >= time) heard.add(peer);
  }
  return heard;
}

NodeSet Followers::keeping_up(Instant now) const {
  NodeSet nodes = heard_since(now - heartbeats_missed * around_.tuning.heartbeat);
  for (const auto& [peer, follower] : followers_) {
    if (!is_current(follower)) nodes.remove(peer);
  }
  return nodes;
}

NodeSet Followers::forgetful() const {
  NodeSet nodes;
  for (const auto& [peer, follower] : followers_) {
    if (follower.forgot_through) nodes.add(peer);
  }
  return nodes;
}

bool Followers::any_needs_new_ballot() const {
  return std::ranges::any_of(followers_, [&](const auto& each) { return each.second.forgot_through >= ballot_; });
}

uint64_t Followers::lacking(NodeId voter) const {
  return voter == around_.self ? around_.state().catalog().lacking().size() : followers_.at(voter).lacking;
}

}  // namespace sherd::partition
