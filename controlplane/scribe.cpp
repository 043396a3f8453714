#include "controlplane/scribe.hpp"

#include "controlplane/log/block_device.hpp"

namespace sherd {
namespace {

constexpr Duration longest_laziness = 100ms;
/// A start keeps the header of each entry that no commit covers.
constexpr uint64_t slots_between_commits = 1024;
constexpr size_t checkpoint_step_bytes = 256 * KiB;
/// Votes wait behind a checkpoint's steps. It must still go faster than the dealers, or it would never end.
constexpr size_t most_backlog_for_checkpoint = 2 * MiB;

}  // namespace

void Scribe::attach(LogRings& rings, Slot last, size_t bytes, uint64_t progress) {
  SHERD_ASSERT(rings_ == nullptr && writes_ == 0);
  rings_ = &rings;
  last_ = durable_ = committed_ = last;
  bytes_ = bytes;
  progress_ = progress;
}

bool Scribe::take_news() {
  if (rings_ == nullptr) return false;
  bool any = false;
  for (; const std::optional<LogDurable> durable = rings_->durable.pop(); any = true) {
    progress_ = durable->progress;
    journal_.short_of_space = durable->reserve_bytes.has_value();
    for (; !under_way_.empty() && under_way_.front().writes <= durable->writes; under_way_.pop_front()) {
      journal_.durable = under_way_.front().mark;
      journal_.bytes_under_way -= under_way_.front().bytes;
      durable_ = under_way_.front().slot;
    }
  }
  // All of it is in memory, so writing it out again is the repair.
  for (; rings_->damage.pop(); any = true) damaged_ = true;
  if (floor_ && floor_->after_mark <= journal_.durable) {
    commit();
    waiting_.emplace_back(FloorRecord{{floor_->slot}, true});
    ++writes_;
    ++checkpoints_;
    floor_.reset();
  } else if (durable_ >= committed_ + slots_between_commits) {
    commit();
  }
  return any;
}

void Scribe::commit() {
  committed_ = durable_;
  waiting_.emplace_back(CommitRecord{{committed_}});
}

bool Scribe::compact(Journaled& writer, size_t slack, Instant now) {
  if (rings_ == nullptr || !writer.can_checkpoint()) return false;
  const bool outgrown = !checkpoint_ && !floor_ && bytes_ > 2 * writer.weight() + slack;
  const bool needed = writer.needs_checkpoint() || (damaged_ && !checkpoint_ && !floor_);
  // One that could not be finished would only use up the room for erasures.
  if ((outgrown || needed) && !(journal_.short_of_space && writer.weight() > slack / 16)) {
    flush(never);
    checkpoint_ = last_;
    bytes_ = 0;
    damaged_ = false;
    writer.begin_checkpoint();
  }
  if (checkpoint_ && writer.needs_checkpoint()) checkpoint_.reset();
  if (!checkpoint_) return false;
  // Each turn it keeps pace with what else is written.
  const size_t step = std::max(journal_.notes.size(),
                               journal_.backlog() < most_backlog_for_checkpoint ? checkpoint_step_bytes : size_t{0});
  if (step == 0 || (journal_.backlog() >= most_backlog_for_checkpoint && !journal_.urgent)) return false;
  if (!writer.continue_checkpoint(step)) floor_ = {*std::exchange(checkpoint_, std::nullopt), journal_.written};
  flush(now);
  return true;
}

void Scribe::cut_group() {
  if (journal_.promised) {
    waiting_.emplace_back(PromiseRecord{*std::exchange(journal_.promised, std::nullopt)});
    ++writes_;
  }
  const Bytes group(std::exchange(journal_.notes, {}));
  for (size_t offset = 0; offset < group.size(); offset += limits::entry_bytes) {
    const size_t bytes = std::min(limits::entry_bytes, group.size() - offset);
    const EntryHeader header{
        .id = {++last_}, .kind = kind_of_piece(offset, group.size()), .secret_bytes = static_cast<uint32_t>(bytes)};
    waiting_.emplace_back(StoredEntry{.chosen = true, .header = header, .share = {group.slice(offset, bytes)}});
    ++writes_;
  }
  bytes_ += round_up_to_block(group.size());
  journal_.bytes_under_way += group.size();
  under_way_.push_back({writes_, journal_.written, last_, group.size()});
  journal_.urgent = false;
  lazy_until_ = never;
}

bool Scribe::flush(Instant now) {
  if (rings_ == nullptr) return false;
  if (journal_.promised || !journal_.notes.empty()) {
    if (lazy_until_ == never && now != never) lazy_until_ = now + longest_laziness;
    if (journal_.urgent || now >= lazy_until_ || journal_.notes.size() >= limits::entry_bytes) cut_group();
  }
  const size_t before = waiting_.size();
  for (; !waiting_.empty() && !rings_->writes.full(); waiting_.pop_front())
    rings_->writes.push(LogWrite{log_, std::move(waiting_.front())});
  return waiting_.size() != before;
}

}  // namespace sherd
