#include "controlplane/log/appender.hpp"

#include <algorithm>

#include "controlplane/log/disk_user.hpp"

namespace sherd {
namespace {

constexpr Duration commit_delay = 100ms;

}  // namespace

Appender::Appender(BlockDevice& device, const SectorChecksum& checksum, Root& root, SegmentSupply& supply,
                   Recovered& recovered, LogRings& rings)
    : device_(device),
      checksum_(checksum),
      root_(root),
      supply_(supply),
      index_(recovered.index),
      rings_(rings),
      position_(recovered.last.end),
      batch_(recovered.last),
      next_head_bytes_(batch_.least_bytes()),
      durable_{.progress = recovered.progress},
      reported_(durable_) {
  for (const auto& [log, found] : recovered.logs) commits_[log] = {found.committed};
}

bool Appender::advance(Instant now) {
  // First, so that votes do not wait for the next batch to be laid out.
  bool worked = report();
  if (step_ == Step::idle) worked |= gather(now);
  if (step_ == Step::sealed) worked |= dispatch();
  return worked;
}

Instant Appender::deadline() const { return step_ == Step::idle ? commits_due_ : never; }

bool Appender::gather(Instant now) {
  size_t taken = 0;
  for (; taken < rings_.writes.capacity(); ++taken) {
    if (!held_) held_ = rings_.writes.pop();
    if (!held_ || !take(*held_, now)) break;
    held_.reset();
  }
  if (!batch_.empty() || now >= commits_due_) add_commits();
  if (taken == 0 && batch_.empty() && !facts_changed_) return false;

  has_frame_ = !batch_.empty();
  if (has_frame_) {
    batch_.seal(checksum_, root_.run(), position_, frame_, placed_);
    supply_.claim(position_, frame_.size());
  }
  step_ = Step::sealed;
  return true;
}

bool Appender::take(LogWrite& write, Instant now) {
  if (const auto* commit = std::get_if<CommitRecord>(&write.record)) {
    if (commit->committed.slot <= commits_[write.log].committed.slot) return true;
    commits_[write.log] = *commit;
    unwritten_.insert(write.log);
    commits_due_ = std::min(commits_due_, now + commit_delay);
    return true;
  }
  if (const auto* promise = std::get_if<PromiseRecord>(&write.record)) {
    Ballot& promised = root_.facts().logs[write.log].promised;
    SHERD_ASSERT(promise->ballot >= promised);
    promised = promise->ballot;
    ++root_.facts().changes;
    save_facts();
  } else if (const auto* floor = std::get_if<FloorRecord>(&write.record)) {
    take_floor(write.log, *floor);
  } else if (!add_to_batch(write.log, std::get<StoredEntry>(write.record))) {
    return false;
  }
  ++taken_;
  return true;
}

/// The commit goes to the root with the floor, so neither is ever found without the other, and neither needs room.
void Appender::take_floor(LogId log, const FloorRecord& floor) {
  commit_in_root(log);
  LogFacts& facts = root_.facts().logs[log];
  facts.raise_floor(floor);
  commits_[log] = {facts.committed};
  ++root_.facts().changes;
}

void Appender::commit_in_root(LogId log) {
  root_.facts().logs[log].committed = commits_[log].committed;
  unwritten_.erase(log);
  if (unwritten_.empty()) commits_due_ = never;
  save_facts();
}

void Appender::save_facts() {
  facts_saved_ = root_.save();
  facts_changed_ = true;
}

template <typename Record>
bool Appender::add_to_batch(LogId log, Record& record) {
  const auto add_at = [&](LogPosition at) {
    return batch_.try_add(log, record, std::min(greatest_batch_bytes, supply_.room(at)));
  };
  if (add_at(position_)) return true;
  if (!batch_.empty() || !add_at(position_.next_segment())) return false;
  position_ = position_.next_segment();
  return true;
}

void Appender::add_commits() {
  // A full disk's reserve is promised to entries, so commits get no batch of their own from it.
  if (!batch_.empty() || !supply_.reserve(position_)) {
    std::erase_if(unwritten_, [&](LogId log) { return add_to_batch(log, commits_[log]); });
  }
  while (batch_.empty() && !unwritten_.empty()) commit_in_root(*unwritten_.begin());
  if (unwritten_.empty()) commits_due_ = never;
}

bool Appender::dispatch() {
  if (!root_.durable(facts_saved_)) return false;
  if (!has_frame_) {
    publish();
    return true;
  }
  if (supply_.claim_obstructed()) return false;
  step_ = Step::writing;
  device_.submit(
      DiskOperation::write(segment_name(position_.segment), position_.offset, std::move(frame_), disk_user::appender));
  return true;
}

void Appender::complete(DiskOperation operation) {
  device_.require_success(operation);
  frame_ = std::move(operation.buffer);
  index_.note_run(position_, root_.run());
  index_.note_batch(batch_.previous());
  position_ = position_ + frame_.size();
  root_.facts().reached = batch_.previous();
  publish();
}

void Appender::publish() {
  const RootFacts& facts = root_.facts();
  for (const BatchBuilder::Placed& placed : placed_) index_.logs[placed.log].put(placed.slot, placed.location);
  placed_.clear();
  if (std::exchange(facts_changed_, false)) {
    for (const auto& [log, known] : facts.logs) index_.logs[log].adopt(known);
  }
  for (const auto& [log, commit] : commits_) index_.logs[log].commit(commit.committed.slot);
  next_head_bytes_ = batch_.least_bytes();
  durable_.writes = taken_;
  durable_.progress = facts.reached.entries + facts.changes;
  step_ = Step::idle;
}

bool Appender::report() {
  // From the durable end, because the batch under way is among the writes that the reserve must cover.
  durable_.reserve_bytes = supply_.reserve(root_.facts().reached.end);
  if (durable_.reserve_bytes) *durable_.reserve_bytes -= std::min(*durable_.reserve_bytes, next_head_bytes_);
  if (reported_ == durable_ || !rings_.durable.try_push(durable_)) return false;
  reported_ = durable_;
  return true;
}

}  // namespace sherd
