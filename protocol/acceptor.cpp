#include "protocol/acceptor.hpp"

#include <algorithm>

namespace sherd {
namespace {

/// With this much waiting for the disk, entries are turned away. The leader sends or repairs them later.
constexpr size_t most_pending_bytes = 16 * MiB;
constexpr size_t most_pending_writes = 4096;
constexpr size_t runs_per_report = 32;

}  // namespace

Acceptor::Acceptor(RecoveredLog recovered, Effects& effects)
    : effects_(effects),
      promised_(recovered.promised),
      committed_(std::move(recovered.committed)),
      tip_(recovered.tip),
      recorded_committed_(committed_.last()) {
  for (StoredEntry& entry : recovered.open) {
    const Slot slot = entry.header.slot();
    SHERD_ASSERT(slot > committed());
    open_.emplace(slot, OpenSlot{entry.accepted, entry.chosen, std::move(entry.header)});
  }
  advance_committed();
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
    if (committed_.contains(id)) vote(id.slot, 0);
    return;
  }
  const auto held = open_.find(id.slot);
  if (held != open_.end() && (held->second.chosen || held->second.accepted == promised_)) {
    if (held->second.header.id == id) vote(id.slot, held->second.write);
    return;
  }
  if (backed_up() || (held == open_.end() && open_.size() >= limits::open_slots)) return;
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
  if (backed_up()) return;
  for (StoredEntry& entry : entries) {
    const Slot slot = entry.header.slot();
    if (slot <= committed()) continue;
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

void Acceptor::on_durable(uint64_t writes) {
  SHERD_ASSERT(writes >= durable_writes_ && writes - durable_writes_ <= pending_writes_.size());
  for (; durable_writes_ < writes; ++durable_writes_) {
    pending_bytes_ -= pending_writes_.front();
    pending_writes_.pop_front();
  }
  std::erase_if(pending_votes_, [&](const PendingVote& pending) {
    if (pending.write <= durable_writes_) votes_.add(pending.slot);
    return pending.write <= durable_writes_;
  });
  advance_committed();
  report_due_ = true;
}

void Acceptor::report() {
  if (committed() > recorded_committed_) {
    recorded_committed_ = committed();
    // A commit record that is still waiting is out of date, and replacing it keeps their number bounded.
    if (!effects_.writes.empty() && std::holds_alternative<CommitRecord>(effects_.writes.back())) {
      effects_.writes.pop_back();
    }
    effects_.writes.emplace_back(CommitRecord{committed(), tip_});
  }
  if (promise_due_ && promise_write_ <= durable_writes_) {
    promise_due_ = false;
    effects_.signals.push_back({promised_.node, Promise{promised_, committed()}});
  }
  if (std::exchange(report_due_, false) && promised_ != Ballot{}) {
    votes_.forget_through(std::min(committed(), watermark_));
    effects_.signals.push_back(
        {promised_.node, Accepted{promised_, ticket_, committed(), votes_.highest(runs_per_report), missing(),
                                  !pending_writes_.empty()}});
  }
}

uint64_t Acceptor::write(LogRecord record, size_t bytes) {
  effects_.writes.push_back(std::move(record));
  pending_writes_.push_back(bytes);
  pending_bytes_ += bytes;
  return durable_writes_ + pending_writes_.size();
}

void Acceptor::store(StoredEntry entry) {
  OpenSlot& held = open_[entry.header.slot()];
  SHERD_ASSERT(!held.chosen);
  held = {entry.accepted, entry.chosen, entry.header};
  const size_t bytes = entry.share.bytes.size();
  held.write = write(std::move(entry), bytes);
}

bool Acceptor::backed_up() const {
  return pending_bytes_ >= most_pending_bytes || pending_writes_.size() >= most_pending_writes;
}

void Acceptor::vote(Slot slot, uint64_t after_write) {
  if (after_write <= durable_writes_) {
    votes_.add(slot);
    report_due_ = true;
  } else if (pending_votes_.size() < 2 * most_pending_writes) {
    pending_votes_.push_back({slot, after_write});
  }
}

void Acceptor::advance_committed() {
  for (auto next = open_.begin(); next != open_.end(); next = open_.erase(next)) {
    const OpenSlot& held = next->second;
    if (next->first != committed() + 1 || !held.chosen || held.write > durable_writes_) break;
    committed_.add(held.header.id);
    advance_tip(tip_, held.header);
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
  return gap;
}

}  // namespace sherd
