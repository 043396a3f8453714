#include "controlplane/log/segment_supply.hpp"

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/log.hpp"
#include "controlplane/log/batch.hpp"
#include "controlplane/log/disk_user.hpp"

namespace sherd {
namespace {

constexpr Duration retry_pause = 250ms;
/// Small, because a batch may queue behind one in the disk.
constexpr size_t greatest_zeroing_step = 256 * KiB;
constexpr size_t zeroing_steps_ahead = 16;
constexpr size_t large_write_bytes = 64 * KiB;

/// Failures that pass when someone frees something.
bool is_shortage(int error) { return error == ENOSPC || error == EDQUOT || error == EMFILE || error == ENFILE; }

}  // namespace

SegmentSupply::SegmentSupply(BlockDevice& device, Root& root, Compactor& compactor, uint32_t segment_bytes,
                             LogPosition end)
    : device_(device),
      root_(root),
      compactor_(compactor),
      segment_bytes_(segment_bytes),
      ready_(root.facts().last_segment()),
      claim_begin_(end),
      claim_end_(end),
      zeroing_step_(std::min(greatest_zeroing_step, round_up_to_block(segment_bytes_ / zeroing_steps_ahead))),
      zeros_(BlockBuffer::zeros(zeroing_step_)) {}

size_t SegmentSupply::room(LogPosition position) const {
  const uint32_t bytes = position.segment <= ready_ ? root_.facts().segment_bytes(position.segment) : 0;
  return bytes - std::min(bytes, position.offset);
}

void SegmentSupply::claim(LogPosition at, size_t bytes) {
  SHERD_ASSERT(at >= claim_end_ && bytes <= room(at));
  recycled_.erase(recycled_.begin(), recycled_.lower_bound(at.segment));
  claim_begin_ = at;
  claim_end_ = at + bytes;
  average_write_bytes_ = (7 * average_write_bytes_ + bytes) / 8;
}

bool SegmentSupply::claim_obstructed() const { return zeroing_ && *zeroing_ < claim_end_ && claim_begin_ < zeroed_; }

uint32_t SegmentSupply::first_busy() const {
  return std::min(claim_begin_.segment, zeroing_.value_or(claim_begin_).segment);
}

std::optional<size_t> SegmentSupply::reserve(LogPosition position) const {
  if (!short_of_space_) return std::nullopt;
  // A record that does not fit in the rest of a segment leaves that rest unused.
  constexpr size_t most_unused = greatest_record_bytes + greatest_record_bytes / 16;
  size_t bytes = 0;
  for (; position.segment < ready_; position = position.next_segment()) {
    bytes += room(position) - std::min(room(position), most_unused);
  }
  return bytes + room(position);
}

bool SegmentSupply::has_spares() const {
  // Large writes can fill a segment in less time than it takes to make the next.
  return ready_ >= std::max(claim_end_.segment, 1U) + (writes_are_large() ? 2 : 1);
}

bool SegmentSupply::writes_are_large() const { return average_write_bytes_ >= large_write_bytes; }

bool SegmentSupply::advance(Instant now) {
  const bool created = advance_creation(now);
  return advance_zeroing() || created;
}

bool SegmentSupply::advance_creation(Instant now) {
  switch (creation_) {
    case Creation::creating:
      return false;
    case Creation::failed:
      creation_ = Creation::waiting;
      retry_at_ = now + retry_pause;
      return false;
    case Creation::listing:
      if (!root_.durable(listing_)) return false;
      ++ready_;
      creation_ = Creation::idle;
      return true;
    case Creation::waiting:
      if (now < retry_at_ && !compactor_.has_reusable()) return false;
      retry_at_ = never;
      break;
    case Creation::idle:
      if (!has_spares()) break;
      if (!std::exchange(short_of_space_, false)) return false;
      log::info("{} has room again", device_.location());
      return true;
  }
  if (ready_ == greatest_segment_number) {
    throw Error("{} has used up its segment numbers; run the cluster on its other nodes", device_.location());
  }
  creation_ = Creation::creating;
  const std::string name = segment_name(ready_ + 1);
  device_.submit(compactor_.has_reusable()
                     ? DiskOperation::rename(compactor_.take_reusable(), name, disk_user::segment_supply)
                     : DiskOperation::create(name, segment_bytes_, disk_user::segment_supply));
  return true;
}

bool SegmentSupply::advance_zeroing() {
  if (zeroing_ || writes_are_large()) return false;
  // Zeros right at the log's end would hold up the very next write.
  LogPosition from = std::max(zeroed_, claim_end_ + zeroing_step_);
  if (room(from) == 0) from = from.next_segment();
  if (room(from) == 0 || from.segment > claim_end_.segment + 1) return false;
  if (recycled_.contains(from.segment)) {
    zeroed_ = from.next_segment();
    return true;
  }
  const size_t ahead =
      from.segment == claim_end_.segment ? from.offset - claim_end_.offset : room(claim_end_) + from.offset;
  if (ahead >= zeroing_steps_ahead * zeroing_step_) return false;

  // It never grows, so it stays zero.
  zeros_.reset(std::min(zeroing_step_, room(from)));
  zeroing_ = from;
  zeroed_ = from + zeros_.size();
  device_.submit(
      DiskOperation::write(segment_name(from.segment), from.offset, std::move(zeros_), disk_user::segment_supply));
  return true;
}

void SegmentSupply::complete(DiskOperation operation) {
  const bool renaming = operation.kind == DiskOperation::Kind::rename;
  // Someone has deleted a freed segment, which does no harm.
  if (renaming && operation.error == ENOENT) {
    creation_ = Creation::idle;
    return;
  }
  if (!is_shortage(operation.error)) device_.require_success(operation);
  if (operation.kind == DiskOperation::Kind::write) {
    // Zeroing only saves time, so a shortage skips it.
    zeros_ = std::move(operation.buffer);
    zeroing_.reset();
  } else if (operation.error != 0) {
    if (renaming) compactor_.discard(operation.file);
    creation_ = Creation::failed;
    if (!std::exchange(short_of_space_, true)) {
      log::warning("cannot create {}: {}; the log has only its reserve left until space is freed",
                   device_.path_of(segment_name(ready_ + 1)), describe_errno(operation.error));
    }
  } else {
    if (renaming) recycled_.insert(ready_ + 1);
    root_.facts().add_segment(segment_bytes_);
    listing_ = root_.save();
    creation_ = Creation::listing;
  }
}

}  // namespace sherd
