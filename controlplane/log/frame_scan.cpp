#include "controlplane/log/frame_scan.hpp"

#include <algorithm>

namespace sherd {
namespace {

constexpr size_t read_bytes = 2 * MiB;

/// One bad sector fails a whole read, so this finds the blocks to blame.
std::vector<bool> read_by_blocks(BlockDevice& device, DiskOperation& failed) {
  std::vector<bool> unreadable;
  for (size_t at = 0; at < failed.buffer.size(); at += block_bytes) {
    const auto read = device.attempt(DiskOperation::read(failed.file, failed.offset + at, BlockBuffer(block_bytes)));
    if (!read.hit_damage()) device.require_success(read);
    if (read.error == 0) std::ranges::copy(read.buffer.view(), failed.buffer.data() + at);
    unreadable.push_back(read.error != 0);
  }
  return unreadable;
}

}  // namespace

void scan_segment(BlockDevice& device, uint32_t segment, size_t bytes,
                  const std::function<void(const uint8_t* sector, LogPosition at)>& visit) {
  const auto start_read = [&](size_t offset, BlockBuffer buffer) {
    if (offset == bytes) return;
    buffer.reset(std::min(read_bytes, bytes - offset));
    device.submit(DiskOperation::read(segment_name(segment), offset, std::move(buffer)));
  };
  BlockBuffer spare;
  start_read(0, {});
  while (std::optional<DiskOperation> read = device.wait()) {
    const std::vector<bool> unreadable = read->error != 0 ? read_by_blocks(device, *read) : std::vector<bool>();
    // One read ahead, so that the disk works while we check.
    start_read(read->offset + read->buffer.size(), std::move(spare));
    for (size_t at = 0; at < read->buffer.size(); at += sector_bytes) {
      const bool lost = !unreadable.empty() && unreadable[at / block_bytes];
      visit(lost ? nullptr : read->buffer.data() + at, LogPosition{segment, 0} + (read->offset + at));
    }
    spare = std::move(read->buffer);
  }
}

void FoundFrame::begin(LogPosition start, const Stamp& stamp) {
  run_ = stamp.run;
  start_ = start;
  found_.assign(stamp.count, false);
  missing_ = stamp.count;
  payload_.clear();
  payload_.extend(stamp.count * sector_payload_bytes);
}

bool FoundFrame::includes(LogPosition start, const Stamp& stamp) const {
  return start == start_ && stamp.run == run_ && stamp.count == found_.size();
}

void FoundFrame::add(const uint8_t* sector, const Stamp& stamp) {
  std::memmove(payload_.data() + stamp.index * sector_payload_bytes, sector, sector_payload_bytes);
  found_[stamp.index] = true;
  --missing_;
}

std::optional<ByteView> FoundFrame::part(size_t offset, size_t bytes) const {
  if (offset > payload_.size() || bytes > payload_.size() - offset) return std::nullopt;
  for (size_t sector = offset / sector_payload_bytes; missing_ != 0 && sector < sectors_for(offset + bytes); ++sector) {
    if (!found_[sector]) return std::nullopt;
  }
  return payload_.view().subspan(offset, bytes);
}

ByteView FoundFrame::front() const {
  const auto sectors = static_cast<size_t>(std::find(found_.begin(), found_.end(), false) - found_.begin());
  return payload_.view().first(sectors * sector_payload_bytes);
}

}  // namespace sherd
