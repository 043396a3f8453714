#include "controlplane/log/appender.hpp"

#include <algorithm>

#include "controlplane/log/disk_user.hpp"

namespace sherd {
namespace {

/// Past this, a larger write gains no throughput and only delays the entries at its front.
constexpr size_t greatest_batch_bytes = 4 * MiB;
constexpr Duration commit_delay = 100ms;

}  // namespace

Appender::Appender(BlockDevice& device, const SectorChecksum& checksum, Root& root, SegmentSupply& supply,
                   LogIndex& index, LogRings& rings, BatchLink last)
    : device_(device),
      checksum_(checksum),
      root_(root),
      supply_(supply),
      index_(index),
      rings_(rings),
      position_(last.end),
      batch_(std::move(last)) {}

bool Appender::advance(Instant now) {
  // First, so that votes do not wait for the next batch to be laid out.
  bool worked = report();
  if (step_ == Step::idle) worked |= gather(now);
  if (step_ == Step::sealed) worked |= dispatch();
  return worked;
}

Instant Appender::deadline() const { return step_ == Step::idle && !commits_lack_room_ ? commits_due_ : never; }

bool Appender::gather(Instant now) {
  size_t taken = 0;
  for (; taken < rings_.writes.capacity(); ++taken) {
    if (!held_) held_ = rings_.writes.pop();
    if (!held_ || !take(*held_, now)) break;
    held_.reset();
  }
  if (!batch_.empty() || now >= commits_due_) add_commits();
  if (taken == 0 && batch_.empty()) return false;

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
    commits_[write.log] = *commit;
    committed_[write.log] = commit->committed.slot;
    commits_due_ = std::min(commits_due_, now + commit_delay);
    return true;
  }
  if (const auto* promise = std::get_if<PromiseRecord>(&write.record)) {
    Ballot& promised = root_.facts().promises[write.log];
    SHERD_ASSERT(promise->ballot >= promised);
    if (std::exchange(promised, promise->ballot) != promise->ballot) promises_saved_ = root_.save();
  } else if (!add_to_batch(write.log, std::get<StoredEntry>(write.record))) {
    return false;
  }
  ++taken_;
  return true;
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
  std::erase_if(commits_, [&](const auto& commit) { return add_to_batch(commit.first, commit.second); });
  commits_lack_room_ = !commits_.empty() && batch_.empty();
  if (commits_.empty()) commits_due_ = never;
}

bool Appender::dispatch() {
  if (!root_.durable(promises_saved_)) return false;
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
  index_.note_write(position_, root_.run());
  position_ = position_ + frame_.size();
  root_.facts().reached = position_;
  publish();
}

void Appender::publish() {
  for (const BatchBuilder::Placed& placed : placed_) index_.logs[placed.log].put(placed.slot, placed.location);
  placed_.clear();
  for (const auto& [log, committed] : committed_) index_.logs[log].commit(committed);
  committed_.clear();
  for (const auto& [log, ballot] : root_.facts().promises) index_.logs[log].promise(ballot);
  durable_ = taken_;
  step_ = Step::idle;
}

bool Appender::report() {
  if (reported_ == durable_ || !rings_.durable.try_push(LogDurable{durable_})) return false;
  reported_ = durable_;
  return true;
}

}  // namespace sherd
