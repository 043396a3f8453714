#include "protocol/acceptor.hpp"

#include <algorithm>

namespace sherd {
namespace {

/// With this much waiting for the disk, entries are turned away. The leader sends or repairs them later.
constexpr size_t most_pending_bytes = 16 * MiB;
constexpr size_t most_pending_writes = 4096;
constexpr size_t runs_per_report = 32;
/// The most that a record takes beyond its share, padding included.
constexpr size_t record_overhead = 8 * KiB;

}  // namespace

Acceptor::Acceptor(RecoveredLog recovered, Effects& effects)
    : effects_(&effects),
      promised_(recovered.promised),
      floor_(recovered.floor.slot),
      committed_(std::move(recovered.committed)),
      ids_(std::move(recovered.ids)),
      recorded_committed_(committed_.slot),
      durable_{.progress = recovered.progress} {
  SHERD_ASSERT(ids_.last() == committed());
  on_damage(recovered.damaged);
  for (StoredEntry& entry : recovered.open) {
    const Slot slot = entry.header.slot();
    SHERD_ASSERT(slot > committed());
    open_.emplace(slot, OpenSlot{entry.accepted, entry.chosen, std::move(entry.header)});
  }
  advance_committed();
}

void Acceptor::move_to(Effects& effects) {
  SHERD_ASSERT(effects.writes.empty());
  effects.writes = std::move(std::exchange(effects_, &effects)->writes);
}

bool Acceptor::admit(const Ballot& ballot) {
  if (ballot <= promised_) return ballot == promised_;
  promised_ = ballot;
  promise_write_ = write(PromiseRecord{ballot}, 0);
  watermark_ = {};
  ticket_ = 0;
  votes_.clear();
  pending_votes_.clear();
  promise_due_ = false;
  report_due_ = false;
  return true;
}

void Acceptor::on_prepare() { promise_due_ = true; }

void Acceptor::on_accept(Accept accept) {
  SHERD_ASSERT(accept.proposal.ballot() == promised_);
  const EntryId id = accept.proposal.header.id;
  // A vote for the entry that is already chosen needs no new write, and a vote for any other is never given.
  if (id.slot <= committed()) {
    if (!ids_.contains(id)) return;
    restore(accept.proposal.header, std::move(accept.share));
    const auto damaged = damaged_.find(id.slot);
    if (damaged == damaged_.end()) {
      vote(id.slot, 0);
    } else if (damaged->second != 0) {
      vote(id.slot, damaged->second);
    }
    return;
  }
  const auto held = open_.find(id.slot);
  if (held != open_.end() && (held->second.chosen || held->second.accepted == promised_)) {
    if (held->second.header.id == id) vote(id.slot, held->second.write);
    return;
  }
  if (!has_room_for(accept.proposal.header, accept.share) ||
      (held == open_.end() && open_.size() >= limits::open_slots))
    return;
  store({promised_, id.slot <= watermark_, std::move(accept.proposal.header), std::move(accept.share)});
  vote(id.slot, open_.at(id.slot).write);
}

void Acceptor::on_commit(const Watermark& watermark) {
  SHERD_ASSERT(watermark.ballot == promised_);
  if (watermark.through <= watermark_) return;
  for (auto held = open_.upper_bound(watermark_); held != open_.end() && held->first <= watermark.through; ++held) {
    if (watermark.covers(held->second.accepted, held->first)) held->second.chosen = true;
  }
  watermark_ = watermark.through;
  advance_committed();
}

void Acceptor::on_question(uint64_t ticket) {
  ticket_ = std::max(ticket_, ticket);
  report_due_ = true;
}

void Acceptor::on_repair(std::vector<StoredEntry> entries) {
  for (StoredEntry& entry : entries) {
    const Slot slot = entry.header.slot();
    if (!has_room_for(entry.header, entry.share)) break;
    if (slot <= committed()) {
      restore(entry.header, std::move(entry.share));
      continue;
    }
    // The share on disk is the chosen entry's only if the ids match.
    if (const auto held = open_.find(slot); held != open_.end() && held->second.header.id == entry.header.id) {
      held->second.chosen = true;
      continue;
    }
    entry.accepted = {};
    entry.chosen = true;
    store(std::move(entry));
  }
  advance_committed();
  report_due_ |= pending_writes_.empty();
}

/// Only the committed id may take a damaged record's place. Any other that peers hold for the slot is one that lost.
void Acceptor::restore(const EntryHeader& header, Share share) {
  const auto damaged = damaged_.find(header.slot());
  if (damaged == damaged_.end() || damaged->second != 0 || !ids_.contains(header.id) || !has_room_for(header, share))
    return;
  const size_t bytes = share.bytes.size();
  damaged->second = write(StoredEntry{.chosen = true, .header = header, .share = std::move(share)}, bytes);
}

void Acceptor::on_damage(const std::vector<Slot>& slots) {
  for (const Slot slot : slots) {
    if (slot <= floor_) continue;
    if (slot <= committed()) {
      damaged_.try_emplace(slot, 0);
    } else if (const auto held = open_.find(slot); held != open_.end() && held->second.write <= durable_.writes) {
      // The log goes on calling the slot unknown, so forgetting it here withholds the promise and claims no emptiness.
      open_.erase(held);
    }
  }
}

void Acceptor::fast_forward(const Milestone& floor) {
  if (floor.slot <= committed()) return;
  record_commit();
  open_.erase(open_.begin(), open_.upper_bound(floor.slot));
  committed_ = floor;
  recorded_committed_ = floor.slot;
  // On a full disk the old log is what keeps it from ever holding a snapshot, and a Q2 holds this one.
  raise_floor(floor, durable_.reserve_bytes.has_value());
  advance_committed();
}

void Acceptor::raise_floor(const Milestone& floor, bool drop_earlier) {
  floor_ = floor.slot;
  ids_.forget_through(floor_);
  damaged_.erase(damaged_.begin(), damaged_.upper_bound(floor_));
  write(FloorRecord{floor, drop_earlier}, 0);
}

void Acceptor::on_durable(const LogDurable& durable) {
  const uint64_t writes = durable.writes;
  SHERD_ASSERT(writes >= durable_.writes && writes - durable_.writes <= pending_writes_.size());
  for (; durable_.writes < writes; ++durable_.writes) {
    pending_bytes_ -= pending_writes_.front();
    pending_writes_.pop_front();
  }
  durable_ = durable;
  whole_reserve_ = durable.reserve_bytes ? std::max(whole_reserve_, *durable.reserve_bytes) : 0;
  std::erase_if(damaged_, [&](const auto& slot) { return slot.second != 0 && slot.second <= durable_.writes; });
  std::erase_if(pending_votes_, [&](const PendingVote& pending) {
    if (pending.write <= durable_.writes) votes_.add(pending.slot);
    return pending.write <= durable_.writes;
  });
  advance_committed();
  report_due_ = true;
}

void Acceptor::record_commit() {
  if (std::exchange(recorded_committed_, committed()) == committed()) return;
  // A commit record that is still waiting is out of date, and replacing it keeps their number bounded.
  if (!effects_->writes.empty() && std::holds_alternative<CommitRecord>(effects_->writes.back()))
    effects_->writes.pop_back();
  effects_->writes.emplace_back(CommitRecord{committed_});
}

void Acceptor::report() {
  record_commit();
  if (promise_due_ && promise_write_ <= durable_.writes) {
    promise_due_ = false;
    effects_->signals.push_back({promised_.node, Promise{promised_, committed()}});
  }
  if (std::exchange(report_due_, false) && promised_ != Ballot{}) {
    votes_.forget_through(std::min(committed(), watermark_));
    effects_->signals.push_back(
        {promised_.node, Accepted{promised_, ticket_, committed(), votes_.highest(runs_per_report), missing(),
                                  !pending_writes_.empty(), durable_.reserve_bytes.has_value(), floor_}});
  }
}

uint64_t Acceptor::write(LogRecord record, size_t bytes) {
  effects_->writes.push_back(std::move(record));
  pending_writes_.push_back(bytes);
  pending_bytes_ += bytes;
  return durable_.writes + pending_writes_.size();
}

void Acceptor::store(StoredEntry entry) {
  OpenSlot& held = open_[entry.header.slot()];
  SHERD_ASSERT(!held.chosen);
  held = {entry.accepted, entry.chosen, entry.header};
  const size_t bytes = entry.share.bytes.size();
  held.write = write(std::move(entry), bytes);
}

bool Acceptor::has_room_for(const EntryHeader& header, const Share& share) const {
  if (pending_bytes_ >= most_pending_bytes || pending_writes_.size() >= most_pending_writes) return false;
  if (!durable_.reserve_bytes) return true;
  // An entry that did not fit would hold up the promises behind it. Sector stamps add under a sixteenth.
  const size_t bytes = pending_bytes_ + share.bytes.size();
  const size_t needed = bytes + bytes / 16 + (pending_writes_.size() + 1) * record_overhead;
  // A third is kept for what a new leader must commit before it can serve reads: re-proposals, and its barrier.
  const bool for_takeover = share.bytes.empty() || header.id.origin != promised_;
  return needed + (for_takeover ? 0 : whole_reserve_ / 3) <= *durable_.reserve_bytes;
}

void Acceptor::vote(Slot slot, uint64_t after_write) {
  if (after_write <= durable_.writes) {
    votes_.add(slot);
    report_due_ = true;
  } else if (pending_votes_.size() < 2 * most_pending_writes) {
    pending_votes_.push_back({slot, after_write});
  }
}

void Acceptor::advance_committed() {
  for (auto next = open_.begin(); next != open_.end(); next = open_.erase(next)) {
    const OpenSlot& held = next->second;
    if (next->first != committed() + 1 || !held.chosen || held.write > durable_.writes) break;
    ids_.add(held.header.id);
    if (!advance(committed_, held.header)) continue;
    // The snapshot lies between its base and here, so this node has now been given its share of all of it.
    const std::optional<Manifest> manifest = manifest_of(held.header);
    if (manifest && manifest->base.slot >= floor_) {
      record_commit();
      raise_floor(manifest->base, damaged_.upper_bound(manifest->base.slot) == damaged_.end());
    }
  }
}

SlotRun Acceptor::missing() const {
  SlotRun gap{committed() + 1, watermark_};
  auto held = open_.begin();
  for (; held != open_.end() && held->first == gap.first && held->second.chosen; ++held) ++gap.first;
  gap.last = std::min(gap.last, gap.first + limits::page_slots);
  for (; held != open_.end() && held->first <= gap.last; ++held) {
    if (held->second.chosen) gap.last = held->first - 1;
  }
  if (!gap.empty()) return gap;

  const auto first = std::ranges::find_if(damaged_, [](const auto& slot) { return slot.second == 0; });
  if (first == damaged_.end()) return {};
  gap = {first->first, first->first};
  for (auto next = std::next(first); next != damaged_.end() && next->first == gap.last + 1; ++next) ++gap.last;
  return gap;
}

}  // namespace sherd
