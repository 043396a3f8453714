#include "protocol/pipeline.hpp"

#include <algorithm>

namespace sherd {
namespace {

/// Not yet committed. Past this, changes wait in the dataplane, and the sidecar's batches grow.
constexpr size_t most_open_bytes = 4 * MiB;
constexpr size_t most_open_slots = 512;
/// Sent to one voter and not yet voted for. It is half of what an acceptor lets wait for its disk.
constexpr size_t most_unsettled_bytes = 8 * MiB;
constexpr size_t most_unsettled_slots = 2048;
/// Committed, and kept for slower voters.
constexpr size_t most_tail_bytes = 32 * MiB;
constexpr size_t most_tail_slots = 8192;
constexpr Duration resend_after = 100ms;

}  // namespace

Pipeline::Pipeline(const Cluster& cluster, const Quorums& quorums, Ballot ballot, NodeSet linked,
                   Duration spare_interval)
    : quorums_(quorums), ballot_(ballot), linked_(linked | NodeSet{ballot.node}), spares_(spare_interval) {
  for (const Member& member : cluster.members) {
    const bool warm_follower = member.may_lead() && member.id != ballot.node;
    if (member.votes() || warm_follower) progress_.push_back({.node = member.id, .votes = member.votes()});
  }
  if (ballot.node != recovery_seat) progress_.push_back({.node = recovery_seat});
  start_after({});
}

void Pipeline::start_after(Slot committed) {
  SHERD_ASSERT(entries_.empty() && committed >= committed_);
  committed_ = committed;
  first_ = committed + 1;
  for (Progress& progress : progress_) settle(progress);
}

void Pipeline::append(DealtEntry entry) {
  SHERD_ASSERT(entry.header.slot() == next_slot());
  const size_t bytes = entry.header.secret_bytes;
  entries_.push_back({std::move(entry), end_offset_});
  end_offset_ += bytes;
}

bool Pipeline::has_room() const {
  return end_offset_ - offset_of(committed_ + 1) < most_open_bytes && next_slot() - committed_ <= most_open_slots;
}

void Pipeline::on_link(NodeId node, bool up) {
  up ? linked_.add(node) : linked_.remove(node);
  spares_.on_trouble(node);
  // Whatever was on the old link is gone, and the node may have restarted. Its votes stand: they were durable.
  if (Progress* progress = progress_of(node)) {
    *progress = {.node = node, .votes = progress->votes};
    settle(*progress);
  }
  trim();
}

std::vector<DealtEntry> Pipeline::on_accepted(NodeId voter, const Accepted& accepted, Instant now) {
  SHERD_ASSERT(accepted.ballot == ballot_);
  Progress* progress = progress_of(voter);
  if (progress == nullptr || !progress->votes) return {};
  for (const SlotRun& run : accepted.votes) {
    for (Slot slot = std::max(run.first, progress->settled + 1); slot <= run.last && slot < next_slot(); ++slot) {
      at(slot).votes.add(voter);
    }
  }
  progress->committed = std::max(progress->committed, accepted.committed);
  progress->writing = accepted.writing;
  accepted.short_of_space ? full_.add(voter) : full_.remove(voter);

  // Chosen is a Q2 of votes in one ballot. Committed is chosen with every earlier slot.
  std::vector<DealtEntry> committed;
  while (committed_ + 1 < next_slot() && quorums_.is_q2(at(committed_ + 1).votes)) {
    committed.push_back(at(++committed_).entry);
    spares_.on_quorum(committed_.value, at(committed_).votes, now);
  }
  if (accepted.short_of_space) spares_.on_trouble(voter);
  const Slot before = progress->settled;
  settle(*progress);
  if (progress->settled != before) progress->active_at = now;
  trim();
  return committed;
}

std::optional<DealOrder> Pipeline::next_order(const Capacity& capacity, Instant now) {
  // The furthest slot goes first: the voters that keep up are the ones that commit.
  Slot slot;
  NodeSet recipients;
  // A voter's reserve is spent only when nothing could be committed without it.
  const NodeSet ready = (linked_ & capacity.ready) - (short_of_space() ? NodeSet{} : full_);
  spares_.advance(next_slot().value - 1, end_offset_, now);
  // A follower that has seen STOP committed keeps its keyspace into the next epoch.
  const bool ending = !entries_.empty() && entries_.back().entry.header.kind == EntryKind::activate;
  for (Progress& progress : progress_) {
    if (!ready.contains(progress.node)) continue;
    const bool turned_away = progress.settled + 1 < progress.next && capacity.drained.contains(progress.node) &&
                             !progress.writing && now >= progress.active_at + resend_after;
    if (turned_away) progress.next = progress.settled + 1;
    while (progress.next < next_slot() && !needs(progress, progress.next)) ++progress.next;
    const bool held_back =
        !ending && progress.next.value > spares_.released() && !spares_.quick().contains(progress.node);
    if (!may_send(progress) || held_back || progress.next < slot) continue;
    if (progress.next > slot) recipients = {};
    slot = progress.next;
    recipients.add(progress.node);
  }
  if (recipients.empty()) return std::nullopt;

  DealOrder order{{ballot_, committed_}, at(slot).entry, recipients};
  for (Progress& progress : progress_) {
    if (!recipients.contains(progress.node)) continue;
    progress.next = slot + 1;
    progress.active_at = now;
    if (!progress.votes) progress.settled = slot;
  }
  return order;
}

Pipeline::Progress* Pipeline::progress_of(NodeId node) {
  const auto found = std::ranges::find(progress_, node, &Progress::node);
  return found == progress_.end() ? nullptr : &*found;
}

bool Pipeline::needs(const Progress& progress, Slot slot) {
  // A voter that has a slot committed must still be asked for its vote while we have not.
  return !at(slot).votes.contains(progress.node) && slot > std::min(progress.committed, committed_);
}

void Pipeline::settle(Progress& progress) {
  progress.settled = std::max(progress.settled, first_ - 1);
  while (progress.settled + 1 < next_slot() && !needs(progress, progress.settled + 1)) ++progress.settled;
  progress.next = std::max(progress.next, progress.settled + 1);
}

bool Pipeline::may_send(const Progress& progress) const {
  return progress.next < next_slot() && progress.next - progress.settled <= most_unsettled_slots &&
         offset_of(progress.next) - offset_of(progress.settled + 1) < most_unsettled_bytes;
}

void Pipeline::trim() {
  Slot settled = committed_;
  for (const Progress& progress : progress_) {
    if (linked_.contains(progress.node)) settled = std::min(settled, progress.settled);
  }
  const auto tail_too_long = [&] {
    return offset_of(committed_ + 1) - offset_of(first_) > most_tail_bytes || committed_ - first_ >= most_tail_slots;
  };
  while (first_ <= committed_ && (first_ <= settled || tail_too_long())) {
    entries_.pop_front();
    ++first_;
  }
  for (Progress& progress : progress_) {
    if (progress.settled + 1 < first_) settle(progress);
  }
}

}  // namespace sherd
