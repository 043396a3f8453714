#include "controlplane/crdt/gossip.hpp"

#include <fmt/core.h>

#include "controlplane/admission.hpp"
#include "controlplane/framing.hpp"

namespace sherd::crdt {
namespace {

/// Updates that come within a pause go in one message, and a cell that changes often goes once. The more a push has
/// cost the peers, the longer the next pause is.
constexpr Duration least_between_pushes = 10ms;
constexpr Duration most_between_pushes = 50ms;
constexpr Duration pause_for_a_cell = 50us;
constexpr Duration between_reports = 100ms;
constexpr Duration least_patience = 500ms;
constexpr size_t most_backlog_to_a_peer = 2 * MiB;
constexpr size_t most_backlog_on_disk = 32 * MiB;

}  // namespace

Gossip::Gossip(Store& store, const Journal& journal, const Membership& membership, const FolderId& folder,
               ControlNetwork& network, std::function<void(std::string)> condemn)
    : store_(store),
      journal_(journal),
      membership_(membership),
      folder_(folder),
      condemn_(std::move(condemn)),
      mesh_("the CRDT replica", {mesh_id_of(membership.charter.cluster.id), folder}, network, *this),
      told_(store.heard().of(store.actor())),
      durable_(store.heard()) {
  review();
}

bool Gossip::is_fenced_out(const FolderId& folder) const {
  const auto generation = generations_.find(folder);
  return is_fenced(membership_.fences, generation != generations_.end() ? generation->second : "");
}

bool Gossip::is_shut_out(const FolderId& folder, const Identity& identity) const {
  return identity.authority == Authority::trusted_node && identity.joined <= membership_.charter.epoch() &&
         is_fenced_out(folder);
}

bool Gossip::is_member(const FolderId& folder, const Identity& identity) const {
  const sherd::Member* member = membership_.charter.holder_of(folder);
  return member != nullptr && member == member_certified(membership_.charter, identity) &&
         !is_shut_out(folder, identity);
}

bool Gossip::may_own(const FolderId& folder, const Identity& identity) const {
  const sherd::Member* member = membership_.charter.holder_of(folder);
  return member == nullptr || member == member_certified(membership_.charter, identity);
}

void Gossip::review() {
  const Charter& charter = membership_.charter;
  for (const sherd::Member& member : charter.cluster.members)
    generations_[member.folder] = charter.posting(member.id).generation;
  std::map<FolderId, Endpoint> calls;
  for (const NodeId member : unfenced_members(charter, membership_.fences))
    calls[charter.cluster.member(member).folder] = charter.posting(member).control;
  mesh_.dial(calls);
  for (auto& [folder, peer] : peers_) peer.is_member = is_member(folder, peer.identity);
}

void Gossip::take(Line line, const partition::PeerGreeting& greeting, Instant now) {
  if (const Identity& identity = *line.channel->stream().peer(); is_shut_out(greeting.folder, identity))
    return refuse(*line.channel, fmt::format("{} is fenced for good", identity.name));
  mesh_.take(std::move(line), greeting, now_ = now);
}

void Gossip::on_opened(const FolderId& peer, const Identity& identity) {
  const std::vector<sherd::Member>& members = membership_.charter.cluster.members;
  const auto ahead = std::ranges::count_if(members, [&](const sherd::Member& each) { return each.folder < folder_; });
  const Feed feed(store_, least_patience + 2 * between_reports * ahead, now_);
  report(peer, peers_.insert_or_assign(peer, Peer{identity, feed, is_member(peer, identity)}).first->second);
}

bool Gossip::has_room() const { return journal_.backlog() < most_backlog_on_disk && !journal_.short_of_space; }

/// An older copy may have made as many updates again, under the same ticks, before it meets a peer.
bool Gossip::shows_older_copy(const PeerMessage& message) const {
  const Dot untold{store_.actor(), told_ + 1};
  if (const auto* report = std::get_if<Report>(&message)) return report->heard.covers(untold);
  return std::ranges::any_of(std::get<Deltas>(message).cells,
                             [&](const KeyedDelta& each) { return each.delta.news.seen.covers(untold); });
}

bool Gossip::on_message(const FolderId& from, const Bytes& encoded) {
  Peer& peer = peers_.at(from);
  std::optional<PeerMessage> message = decode<PeerMessage>(encoded);
  if (!message || is_shut_out(from, peer.identity)) return false;
  if (shows_older_copy(*message)) {
    if (peer.is_member) {
      condemn_(fmt::format("{} remembers this folder holding more of the CRDTs than it does, so it is an older copy",
                           peer.identity.name));
    }
    return false;
  }
  if (auto* deltas = std::get_if<Deltas>(&*message)) {
    arrivals_.raise({deltas->origin, arrivals_.of(deltas->origin) + 1});
    return store_.merge(std::move(*deltas));
  }
  const Report& theirs = std::get<Report>(*message);
  if (!theirs.heard.well_formed() || !theirs.arrivals.well_formed()) return false;
  peer.feed.hear(theirs, now_);
  if (theirs.owes_nothing) settled_with_.insert(from);
  return true;
}

/// Whatever it spent before the damage, and told anybody of, it now knows again.
void Gossip::review_sureness() {
  if (!store_.is_unsure()) return;
  const Charter& charter = membership_.charter;
  for (const NodeId member : unfenced_members(charter, membership_.fences)) {
    const FolderId& folder = charter.cluster.member(member).folder;
    if (folder != folder_ && !settled_with_.contains(folder)) return;
  }
  store_.become_sure();
}

void Gossip::note_durable() {
  if (soon_durable_ && soon_durable_->first <= journal_.durable)
    durable_ = std::exchange(soon_durable_, std::nullopt)->second;
  if (!soon_durable_ && durable_ != store_.heard()) soon_durable_ = {journal_.written, store_.heard()};
}

void Gossip::report(const FolderId& folder, Peer& peer) {
  // It goes ahead of deltas that wait for the disk, and so must not speak for them.
  const bool owes_nothing = peer.is_member && peer.held.empty() && peer.feed.owes_nothing();
  Bytes encoded = encode(PeerMessage{Report{store_.actor(), durable_, arrivals_, owes_nothing}});
  if (encoded == peer.last_report && now_ < peer.report_by) return;
  peer.report_by = now_ + Line::keep_alive_every;
  mesh_.send(folder, peer.last_report = std::move(encoded));
}

bool Gossip::feed(const FolderId& folder, Peer& peer) {
  if (!peer.is_member || peer.held_bytes + mesh_.backlog(folder) >= most_backlog_to_a_peer) return false;
  std::optional<Deltas> deltas = peer.feed.next(now_);
  if (!deltas) return false;
  told_ = store_.heard().of(store_.actor());
  cells_sent_ += deltas->cells.size();
  peer.held_bytes +=
      peer.held.emplace_back(Held{store_.own_mark(), encode(PeerMessage{std::move(*deltas)})}).message.size();
  return true;
}

Duration Gossip::end_push() {
  const uint64_t cells = (cells_sent_ - std::exchange(cells_sent_before_push_, cells_sent_)) / peers_.size();
  return std::clamp(static_cast<int64_t>(cells) * pause_for_a_cell, least_between_pushes, most_between_pushes);
}

bool Gossip::release(const FolderId& folder, Peer& peer) {
  const size_t before = peer.held.size();
  for (; !peer.held.empty() && peer.held.front().mark <= journal_.durable; peer.held.pop_front()) {
    peer.held_bytes -= peer.held.front().message.size();
    mesh_.send(folder, std::move(peer.held.front().message));
  }
  return peer.held.size() != before;
}

bool Gossip::poll(Instant now) {
  now_ = now;
  bool worked = mesh_.receive(now);
  review_sureness();
  note_durable();
  if (now >= feed_at_) {
    bool fed = false;
    bool has_more = false;
    for (auto& [folder, peer] : peers_) {
      fed |= feed(folder, peer);
      has_more |= peer.is_member && peer.feed.is_under_way();
    }
    // Those that have more go on as soon as they have room.
    feed_at_ = fed && !has_more ? now + end_push() : now;
    looks_again_ = fed;
    worked |= fed;
  }
  for (auto& [folder, peer] : peers_) worked |= release(folder, peer);
  if (now >= report_at_) {
    report_at_ = now + between_reports;
    for (auto& [folder, peer] : peers_) report(folder, peer);
  }
  return mesh_.flush() || worked;
}

Instant Gossip::deadline() const {
  return std::min({mesh_.deadline(), peers_.empty() ? never : report_at_, looks_again_ ? feed_at_ : never});
}

bool Gossip::is_backed_up() const {
  return std::ranges::any_of(peers_,
                             [](const auto& each) { return each.second.is_member && each.second.feed.peer_has_all(); });
}

}  // namespace sherd::crdt
