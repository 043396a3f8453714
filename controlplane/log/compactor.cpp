#include "controlplane/log/compactor.hpp"

#include <algorithm>

#include "controlplane/log/disk_user.hpp"

namespace sherd {
namespace {

constexpr size_t most_reusable = 2;
/// A log that has taken a file this recently is likely to take the rest.
constexpr Duration busy_for = 1min;
/// Files that wait their turn are recycled as the log grows, so no rate of writes can outrun this.
constexpr Duration pause_per_mebibyte = 16ms;

}  // namespace

Compactor::Compactor(BlockDevice& device, Root& root, LogIndex& index, size_t segment_bytes,
                     const std::vector<FileInfo>& freed)
    : device_(device), root_(root), index_(index), segment_bytes_(segment_bytes) {
  for (const FileInfo& file : freed) unlisted_.push_back({file});
}

bool Compactor::advance(uint32_t busy, Instant now) {
  if (std::exchange(just_taken_, false)) busy_until_ = now + busy_for;
  const size_t left_over = unlisted_.size();
  bool unlisted = false;
  while (unlist(busy)) unlisted = true;
  if (unlisted) surplus_ = left_over;
  return release(now) || unlisted;
}

bool Compactor::is_dead(const SegmentUse& use) const {
  return std::ranges::all_of(
      use.slots, [&](const auto& held) { return held.second.through <= index_.logs[held.first].facts().kept.slot; });
}

bool Compactor::unlist(uint32_t busy) {
  RootFacts& facts = root_.facts();
  const uint32_t segment = facts.first_segment();
  if (segment >= std::min(busy, facts.reached.end.segment)) return false;
  const SegmentUse& use = index_.segments[segment];
  if (!is_dead(use)) return false;
  unlisted_.push_back({{segment_name(segment), facts.segment_bytes(segment)}, use.damaged, root_.save()});
  facts.entries_dropped = std::max(facts.entries_dropped, use.entries);
  facts.drop_first_segment();
  index_.forget_segment(segment);
  return true;
}

bool Compactor::release(Instant now) {
  paused_until_ = never;
  if (removing_ || unlisted_.empty() || !root_.durable(unlisted_.front().revision)) return false;
  Unlisted& next = unlisted_.front();
  const bool usable = !next.damaged && next.file.bytes == segment_bytes_;
  const Instant due = usable && surplus_ == 0 ? std::max(remove_at_, busy_until_) : remove_at_;
  if (usable && reusable_.size() < most_reusable) {
    reusable_.push_back(std::move(next.file.name));
  } else if (now < due) {
    paused_until_ = due;
    return false;
  } else {
    remove_at_ = now + pause_per_mebibyte * (next.file.bytes / MiB);
    removing_ = true;
    device_.submit(DiskOperation::remove(std::move(next.file.name), disk_user::compactor));
  }
  unlisted_.pop_front();
  if (surplus_ != 0) --surplus_;
  return true;
}

void Compactor::complete(const DiskOperation& operation) {
  device_.require_success(operation);
  removing_ = false;
}

std::string Compactor::take_reusable() {
  std::string file = std::move(reusable_.back());
  reusable_.pop_back();
  just_taken_ = true;
  return file;
}

}  // namespace sherd
