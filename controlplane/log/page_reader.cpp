#include "controlplane/log/page_reader.hpp"

#include <algorithm>
#include <cerrno>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "controlplane/log/batch.hpp"
#include "controlplane/log/disk_user.hpp"

namespace sherd {
namespace {

/// Bounds both the memory and the time for which checking one read keeps the loop.
constexpr size_t greatest_read_bytes = 1 * MiB;
/// Reading through a gap of this size costs less than a second read.
constexpr size_t greatest_gap_bytes = 32 * KiB;

static_assert(greatest_record_bytes + 2 * sector_bytes <= limits::page_bytes, "a page must hold any one record");

}  // namespace

bool PageReader::advance() {
  if (!result_) {
    const std::optional<LogRead> request = rings_.reads.pop();
    if (!request) return false;
    request_ = *request;
    plan();
  }
  if (done_ == wanted_.size()) return answer();
  if (done_ != requested_) return false;
  if (outdated()) {
    plan();
  } else {
    start_read();
  }
  return true;
}

bool PageReader::outdated() const { return index_.logs[request_.log].facts().kept.slot != kept_; }

void PageReader::plan() {
  const SlotIndex& index = index_.logs[request_.log];
  kept_ = index.facts().kept.slot;
  wanted_.clear();
  done_ = requested_ = singly_until_ = 0;
  complained_ = false;
  Page page{.promised = index.facts().promised,
            .floor = index.facts().floor,
            .committed = index.committed(),
            .highest = index.highest(),
            .first = request_.first};
  const Slot last = std::max(request_.first, std::min(request_.last, index.highest()));
  Slot start = request_.first;
  if (start <= page.floor.slot) start = std::min({index.next_held(start).value_or(last), page.floor.slot + 1, last});
  size_t bytes = 0;
  for (Slot slot = start;; ++slot) {
    if (const RecordLocation location = index.find(slot)) {
      bytes += location.most_bytes();
      if (bytes > limits::page_bytes) break;
      wanted_.push_back({slot, location, index.is_chosen(slot)});
    } else if (index.is_damaged(slot)) {
      page.unknown.push_back(slot);
    }
    page.last = slot;
    if (slot >= last || slot - start + 1 == limits::page_slots) break;
  }
  std::ranges::sort(wanted_, {}, [](const Wanted& wanted) { return wanted.location.begin(); });
  page.entries.reserve(wanted_.size());
  result_ = {request_.ticket, std::move(page)};
}

void PageReader::start_read() {
  const LogPosition begin = wanted_[done_].location.begin();
  LogPosition end = wanted_[done_].location.end();
  for (requested_ = done_ + 1; requested_ < wanted_.size() && done_ >= singly_until_; ++requested_) {
    const RecordLocation next = wanted_[requested_].location;
    if (next.begin() > end + greatest_gap_bytes || next.end() > begin + greatest_read_bytes) break;
    end = std::max(end, next.end());
  }
  const size_t offset = round_down_to_block(begin.offset);
  buffer_.reset(round_up_to_block(end.offset) - offset);
  device_.submit(DiskOperation::read(segment_name(begin.segment), offset, std::move(buffer_), disk_user::page_reader));
}

void PageReader::complete(DiskOperation operation) {
  if (outdated()) {
    plan();
  } else if (operation.error != 0 && requested_ - done_ > 1) {
    // One bad sector fails a whole read, and should cost only the records that it holds.
    singly_until_ = std::exchange(requested_, done_);
  }
  for (; done_ < requested_; ++done_) {
    const Wanted& wanted = wanted_[done_];
    if (std::optional<StoredEntry> entry = extract(wanted, operation)) {
      entry->chosen |= wanted.chosen;
      result_->page.entries.push_back(std::move(*entry));
    } else {
      give_up(wanted, operation);
    }
  }
  buffer_ = std::move(operation.buffer);
}

void PageReader::give_up(const Wanted& wanted, const DiskOperation& read) {
  // One line a page is enough to send someone to the disk.
  if (!std::exchange(complained_, true)) {
    log::error("{} is damaged at offset {}: {}; slot {} of log {} is unknown on this node. Check its disk",
               device_.path_of(read.file), wanted.location.begin().offset,
               read.error != 0 ? describe_errno(read.error) : "the record is not as it was written", wanted.slot.value,
               request_.log.value);
  }
  if (wanted.slot > result_->page.floor.slot) result_->page.unknown.push_back(wanted.slot);
  SlotIndex& index = index_.logs[request_.log];
  const bool gone = read.error == 0 || read.error == ENOENT || read.hit_damage();
  if (!gone || index.find(wanted.slot) != wanted.location) return;
  index.put_damaged(wanted.slot);
  index_.segments[wanted.location.begin().segment].damaged = true;
}

std::optional<StoredEntry> PageReader::extract(const Wanted& wanted, const DiskOperation& read) const {
  if (read.error != 0) return std::nullopt;
  const RecordLocation location = wanted.location;
  const LogPosition begin = location.begin();
  const ByteView sectors = read.buffer.view().subspan(begin.offset - read.offset, location.sectors() * sector_bytes);
  for (size_t at = 0; at < sectors.size(); at += sector_bytes) {
    if (!index_.expects(checksum_.verify(&sectors[at], begin.offset + at), begin + at)) return std::nullopt;
  }

  std::array<uint8_t, sizeof(uint32_t)> length{};
  gather_payload(sectors, location.skip(), length);
  const auto bytes = load<uint32_t>(length.data());
  if (length.size() + bytes > location.most_bytes()) return std::nullopt;
  Buffer encoded(bytes);
  gather_payload(sectors, location.skip() + length.size(), encoded.span());
  std::optional<BatchRecord> record = decode<BatchRecord>(Bytes(std::move(encoded)));
  auto* entry = record ? std::get_if<StoredEntry>(&record->body) : nullptr;
  if (entry == nullptr || record->log != request_.log || entry->header.slot() != wanted.slot) return std::nullopt;
  return std::move(*entry);
}

bool PageReader::answer() {
  if (rings_.pages.full()) return false;
  Page& page = result_->page;
  std::ranges::sort(page.entries, {}, [](const StoredEntry& entry) { return entry.header.slot(); });
  std::ranges::sort(page.unknown);
  rings_.pages.push(std::move(*result_));
  result_.reset();
  return true;
}

}  // namespace sherd
