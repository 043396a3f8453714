#include "controlplane/log/scrubber.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "controlplane/log/disk_user.hpp"

namespace sherd {
namespace {

/// Few wake-ups a second, yet little for a batch to queue behind.
constexpr size_t greatest_read_bytes = 512 * KiB;

}  // namespace

Scrubber::Scrubber(BlockDevice& device, const FolderIdentity& identity, Root& root, LogIndex& index,
                   size_t bytes_per_second, Duration pause)
    : device_(device),
      identity_(identity),
      checksum_(identity.folder()),
      root_(root),
      index_(index),
      bytes_per_second_(bytes_per_second),
      pause_(pause) {}

bool Scrubber::advance(Instant now) {
  if (bytes_per_second_ == 0 || busy_) return false;
  if (due_ == never) due_ = now + pause_;
  if (now < due_) return false;
  if (step_ == Step::identity) {
    if (copy_ == 0) {
      for (auto& [log, index] : index_.logs) index.report_again();
    }
    const DiskOperation intact = identity_write(identity_, copy_);
    read(intact.file, intact.offset, intact.buffer.size(), now);
  } else if (step_ == Step::root) {
    revision_ = root_.settled();
    read(Root::copy_name(copy_), 0, root_.stored_bytes(), now);
  } else {
    read_segments(now);
  }
  return true;
}

void Scrubber::read(std::string file, uint64_t offset, size_t bytes, Instant now) {
  buffer_.reset(bytes);
  busy_ = true;
  due_ = now + std::chrono::nanoseconds(static_cast<int64_t>(bytes * 1'000'000'000 / bytes_per_second_));
  device_.submit(DiskOperation::read(std::move(file), offset, std::move(buffer_), disk_user::scrubber));
}

void Scrubber::read_segments(Instant now) {
  for (auto use = index_.segments.lower_bound(at_.segment); use != index_.segments.end(); ++use) {
    at_ = std::max(at_, {use->first, 0});
    if (at_ >= end_) break;
    if (at_.offset >= use->second.bytes) continue;
    const size_t most = at_ < singly_until_ ? block_bytes : greatest_read_bytes;
    return read(segment_name(at_.segment), at_.offset, std::min<size_t>(most, use->second.bytes - at_.offset), now);
  }
  step_ = Step::identity;
  due_ = now + pause_;
  buffer_ = {};
}

void Scrubber::complete(DiskOperation operation) {
  busy_ = false;
  if (operation.kind == DiskOperation::Kind::write) return device_.require_success(operation);
  if (step_ == Step::identity) {
    check_identity(operation);
    next_copy(Step::root);
  } else if (step_ == Step::root) {
    if (revision_ && revision_ == root_.settled()) root_.check_copy(copy_, operation);
    next_copy(Step::segments);
    at_ = singly_until_ = {};
    end_ = root_.facts().reached.end;
  } else {
    check_sectors(operation);
  }
  buffer_ = std::move(operation.buffer);
}

void Scrubber::next_copy(Step then) {
  copy_ = 1 - copy_;
  if (copy_ == 0) step_ = then;
}

void Scrubber::check_identity(const DiskOperation& read) {
  DiskOperation write = identity_write(identity_, copy_);
  if (!read.contradicts(write.buffer.view())) return;
  log::warning("{} is damaged at offset {}; restoring it. Check the disk", device_.path_of(read.file), read.offset);
  write.tag = disk_user::scrubber;
  busy_ = true;
  device_.submit(std::move(write));
}

void Scrubber::check_sectors(const DiskOperation& read) {
  if (read.hit_damage() && read.buffer.size() > block_bytes) {
    singly_until_ = at_ + read.buffer.size();
    return;
  }
  const LogPosition begin = std::exchange(at_, at_ + read.buffer.size());
  if (read.error != 0 && !read.hit_damage()) return;
  std::vector<LogPosition> bad;
  for (size_t offset = 0; offset < read.buffer.size(); offset += sector_bytes) {
    const LogPosition at = begin + offset;
    if (read.error != 0 || !index_.expects(checksum_.verify(read.buffer.data() + offset, at.offset), at)) {
      bad.push_back(at);
    }
  }
  if (!bad.empty()) mark_records_on(bad, read);
}

void Scrubber::mark_records_on(const std::vector<LogPosition>& bad, const DiskOperation& read) {
  const auto use = index_.segments.find(bad.front().segment);
  // It was freed while it was being read.
  if (use == index_.segments.end()) return;
  size_t lost = 0;
  for (const auto& [log, held] : use->second.slots) {
    SlotIndex& index = index_.logs[log];
    for (auto slot = index.next_held(held.after + 1); slot && *slot <= held.through;
         slot = index.next_held(*slot + 1)) {
      const RecordLocation location = index.find(*slot);
      const auto hit = std::ranges::lower_bound(bad, location.begin());
      if (!location || hit == bad.end() || *hit >= location.end()) continue;
      index.put_damaged(*slot);
      ++lost;
    }
  }
  if (!std::exchange(use->second.damaged, true) || lost != 0) {
    log::warning("{} is damaged at offset {}, which costs {} records until they are repaired. Check the disk",
                 device_.path_of(read.file), bad.front().offset, lost);
  }
}

}  // namespace sherd
