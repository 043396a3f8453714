#include "controlplane/log/recovery.hpp"

#include <algorithm>
#include <string_view>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "controlplane/log/batch.hpp"
#include "controlplane/log/frame_scan.hpp"
#include "controlplane/log/replay.hpp"

namespace sherd {
namespace {

constexpr std::string_view unnamed_loss = "a write is lost, and so is every copy of its summary";

enum class OnLoss { refuse, go_on };

class Recovery {
 public:
  Recovery(BlockDevice& device, const SectorChecksum& checksum, const Root* root, OnLoss on_loss)
      : device_(device),
        checksum_(checksum),
        root_(root),
        facts_(root != nullptr ? root->facts() : RootFacts{}),
        on_loss_(on_loss),
        replay_(facts_.logs, found_.index, found_.logs) {
    found_.last = {.end = {facts_.first_segment() - 1, 0}, .entries = facts_.entries_dropped};
  }

  Recovered run() {
    if (root_ == nullptr) lose({1, 0}, "both root files are lost");
    list_files();
    scan_segments();
    find_end();
    for (const auto& [log, facts] : facts_.logs) take_commit(log, facts.committed, gap());
    replay_.finish();
    found_.progress = found_.last.entries + facts_.changes;
    return std::move(found_);
  }

 private:
  std::string path_of(LogPosition at) const { return device_.path_of(segment_name(at.segment)); }

  /// Something is gone, and it cannot be said what.
  void lose(LogPosition at, std::string_view reason) {
    if (on_loss_ == OnLoss::refuse) {
      throw Error(
          "{} is damaged at offset {}: {}. Nothing was changed. This node must not vote without what it stored; keep "
          "it stopped, check its disk, and run the cluster on its other nodes",
          path_of(at), at.offset, reason);
    }
    if (std::exchange(found_.accounted_for, false)) {
      log::warning("{} is damaged at offset {}: {}; reading what is left", path_of(at), at.offset, reason);
    }
    replay_.take_loss();
  }

  size_t size_of(uint32_t segment) const {
    const auto size = sizes_.find(segment);
    return size == sizes_.end() ? 0 : size->second;
  }

  /// Where the batch after the last one should have been.
  LogPosition gap() const {
    const LogPosition end = found_.last.end;
    return end.offset < size_of(end.segment) ? end : end.next_segment();
  }

  void list_files() {
    for (const FileInfo& file : device_.list()) {
      const std::optional<uint32_t> segment = segment_number(file.name);
      if (!segment) continue;
      if (*segment < facts_.first_segment()) {
        found_.freed.push_back(file);
      } else if (*segment <= facts_.last_segment()) {
        sizes_[*segment] = std::min<uint64_t>(file.bytes, facts_.segment_bytes(*segment));
      } else if (root_ == nullptr || (file.bytes >= block_bytes && was_written(*segment))) {
        lose({*segment, 0}, "it is newer than the root files");
        sizes_[*segment] = std::min<uint64_t>(file.bytes, greatest_segment_bytes);
      } else {
        found_.unlisted.push_back(file.name);
      }
    }
  }

  bool was_written(uint32_t segment) {
    const DiskOperation read = device_.attempt(DiskOperation::read(segment_name(segment), 0, BlockBuffer(block_bytes)));
    if (read.hit_damage()) return false;
    device_.require_success(read);
    for (size_t at = 0; at < block_bytes; at += sector_bytes) {
      const std::optional<Stamp> stamp = checksum_.verify(read.buffer.data() + at, at);
      if (stamp && stamp->serial >= segment) return true;
    }
    return false;
  }

  void scan_segments() {
    uint32_t expected = facts_.first_segment();
    for (const auto& [segment, bytes] : sizes_) {
      if (segment != expected) lose({expected, 0}, "the file is missing");
      scan_segment(device_, segment, round_down_to_block(bytes),
                   [this](const uint8_t* sector, LogPosition at) { take_sector(sector, at); });
      if (bytes < facts_.segment_bytes(segment)) lose(LogPosition{segment, 0} + bytes, "the file is cut short");
      expected = segment + 1;
    }
    if (expected <= facts_.last_segment()) lose({expected, 0}, "the file is missing");
  }

  /// The rows of the recovery table in docs/disk-format.md.
  void take_sector(const uint8_t* sector, LogPosition at) {
    if (sector != nullptr && is_blank(sector)) return;
    const std::optional<Stamp> stamp = sector != nullptr ? checksum_.verify(sector, at.offset) : std::nullopt;
    if (!stamp) return garbled_.push_back(at);
    if (stamp->serial < at.segment) return;
    if (stamp->serial > at.segment) return lose(at, "a sector belongs to a later segment");
    if (root_ != nullptr && stamp->run > root_->run()) lose(at, "a sector is newer than the root files");
    // Every start records where the log ends, so what an earlier run left beyond that was found torn.
    if (root_ != nullptr && stamp->run < root_->run() && at >= facts_.reached.end) return note_stray(at);
    if (stamp->run < frame_.run()) return;

    const LogPosition start{at.segment, static_cast<uint32_t>(at.offset - stamp->index * sector_bytes)};
    if (!frame_.includes(start, *stamp)) {
      const size_t bytes = stamp->count * sector_bytes;
      const bool shaped = start.offset % block_bytes == 0 && bytes % block_bytes == 0 && bytes <= greatest_batch_bytes;
      if (!shaped || start > at || start < frame_.end() || start.offset + bytes > size_of(at.segment)) {
        return lose(at, "a sector belongs to no write that can have been made");
      }
      // A batch is begun only once the one before it is durable.
      if (frame_.payload_bytes() != 0) take_frame();
      frame_.begin(start, *stamp);
    }
    frame_.add(sector, *stamp);
  }

  void note_stray(LogPosition at) {
    found_.stray_blocks.push_back({at.segment, static_cast<uint32_t>(round_down_to_block(at.offset))});
  }

  size_t garbled_between(LogPosition begin, LogPosition end) const {
    return static_cast<size_t>(std::ranges::lower_bound(garbled_, end) - std::ranges::lower_bound(garbled_, begin));
  }

  /// Whether `summary` is of the next batch that held any entry.
  bool follows(const Summary& summary) const {
    return summary.end > found_.last.end && summary.entries - summary.own_entries() == found_.last.entries;
  }

  void pass(const Summary& summary) {
    found_.index.note_batch(summary);
    found_.last = summary;
  }

  /// Takes a batch that is known only by its summary, unless it has been taken already.
  void take_summary(const Summary& summary) {
    if (summary.end <= found_.last.end || summary.end.segment < facts_.first_segment()) return;
    if (!follows(summary) || summary.end.offset > size_of(summary.end.segment)) lose(gap(), unnamed_loss);
    note_damage(gap());
    for (const SlotSpan& span : summary.spans) {
      for (uint32_t at = 0; at < span.count; ++at) replay_.take_damaged(span.log, {span.first + at, span.origin});
    }
    pass(summary);
  }

  void note_damage(LogPosition at) {
    // One line a file is enough to send someone to the disk.
    if (std::exchange(found_.index.segments[at.segment].damaged, true)) return;
    log::warning("{} is damaged at offset {}; the slots lost there are unknown until they are repaired. Check the disk",
                 path_of(at), at.offset);
  }

  /// Takes what the root and this frame's head say about the batches before it. Returns the head.
  std::optional<BatchHead> take_predecessors() {
    if (facts_.reached.end <= frame_.start() && follows(facts_.reached)) take_summary(facts_.reached);
    Reader reader(frame_.front());
    auto head = reader.read<BatchHead>();
    if (!reader.ok() || !head.previous.well_formed() || head.previous.end > frame_.start()) return std::nullopt;
    take_summary(head.previous);
    return head;
  }

  std::optional<BatchContents> read_foot() const {
    const size_t end = frame_.payload_bytes() - sizeof(uint32_t);
    const std::optional<ByteView> length = frame_.part(end, sizeof(uint32_t));
    if (!length) return std::nullopt;
    const size_t bytes = load<uint32_t>(length->data());
    const std::optional<ByteView> foot = frame_.part(end - bytes, bytes);
    return foot ? decode<BatchContents>(*foot) : std::nullopt;
  }

  void take_frame() {
    written_through_ = frame_.end();
    std::optional<BatchHead> head = take_predecessors();
    const std::optional<BatchContents> contents = head ? std::move(head->contents) : read_foot();
    // The next batch may still name its slots.
    if (!contents) return;
    const Summary& summary = contents->summary;
    if (!contents->well_formed() || summary.end != frame_.end() || summary.run != frame_.run()) {
      return lose(frame_.start(), "a write is malformed");
    }
    if (!follows(summary)) lose(gap(), unnamed_loss);
    if (frame_.missing_sectors() != 0) note_damage(frame_.start());
    found_.index.note_run(frame_.start(), frame_.run());
    take_records(*contents);
    pass(summary);
  }

  /// Nothing if it is damaged.
  std::optional<BatchRecord> read_record(size_t offset, size_t bytes) {
    const std::optional<ByteView> stored = frame_.part(offset, bytes);
    if (!stored) return std::nullopt;
    std::optional<BatchRecord> record = decode_without_share(Reader(*stored).read<ByteView>());
    if (record) return record;
    if (on_loss_ == OnLoss::go_on) return std::nullopt;
    throw Error("{} holds a record at offset {} that this version of Sherd does not know; run the one that wrote it",
                path_of(frame_.start()), frame_.start().offset);
  }

  void take_records(const BatchContents& contents) {
    size_t offset = contents.records_at;
    auto bytes = contents.record_bytes.begin();
    for (const SlotSpan& span : contents.summary.spans) {
      for (uint32_t at = 0; at < span.count; ++at, offset += *bytes++) {
        const EntryId id{span.first + at, span.origin};
        std::optional<BatchRecord> record = read_record(offset, *bytes);
        auto* entry = record ? std::get_if<StoredEntry>(&record->body) : nullptr;
        if (entry != nullptr && record->log == span.log && entry->header.id == id) {
          replay_.take_entry(span.log, std::move(*entry), RecordLocation(frame_.start(), offset, *bytes));
        } else {
          replay_.take_damaged(span.log, id);
        }
      }
    }
    for (; bytes != contents.record_bytes.end(); offset += *bytes++) {
      const std::optional<BatchRecord> record = read_record(offset, *bytes);
      if (!record) continue;
      if (const auto* commit = std::get_if<CommitRecord>(&record->body)) {
        take_commit(record->log, commit->committed, frame_.start());
      } else {
        lose(frame_.start(), "a write holds an entry that its summary does not name");
      }
    }
  }

  void take_commit(LogId log, const Milestone& committed, LogPosition at) {
    if (const std::optional<Slot> absent = replay_.take_commit(log, committed)) {
      lose(at, fmt::format("slot {} is committed but has no entry", absent->value));
    }
  }

  /// A garbled sector may have been written, so only a blank or an old one shows that the last batch never was whole.
  bool last_frame_is_torn() const {
    return frame_.end() > facts_.reached.end &&
           frame_.missing_sectors() > garbled_between(frame_.start(), frame_.end());
  }

  /// Whether a batch may lie here of which not one sector is left.
  bool may_hide_batch(LogPosition at) const {
    return garbled_between(at, at + block_bytes) == block_bytes / sector_bytes;
  }

  void find_end() {
    const bool torn = last_frame_is_torn();
    if (torn) {
      take_predecessors();
    } else if (frame_.payload_bytes() != 0) {
      take_frame();
    }
    take_summary(facts_.reached);

    const LogPosition end = found_.last.end;
    const bool torn_at_end = torn && frame_.start() == end;
    const bool torn_in_next = torn && frame_.start() == end.next_segment();
    // The log leaves a segment only for a record that does not fit in the rest.
    const bool may_have_left = !torn && size_of(end.segment) < end.offset + least_segment_bytes;
    if (written_through_ > end || (torn && !torn_at_end && !torn_in_next) || (!torn_at_end && may_hide_batch(end))) {
      lose(gap(), unnamed_loss);
    }
    if (may_have_left && may_hide_batch(end.next_segment())) lose(end.next_segment(), unnamed_loss);

    if (torn) {
      log::info("ignoring a write that was cut short and never acknowledged, in {} at offset {}",
                path_of(frame_.start()), frame_.start().offset);
      for (LogPosition at = frame_.start(); at < frame_.end(); at = at + block_bytes) note_stray(at);
    }
    std::for_each(std::ranges::lower_bound(garbled_, end), garbled_.end(), [this](LogPosition at) { note_stray(at); });
    std::vector<LogPosition>& stray = found_.stray_blocks;
    std::erase_if(stray, [&](LogPosition at) { return at < end; });
    std::ranges::sort(stray);
    stray.erase(std::unique(stray.begin(), stray.end()), stray.end());
  }

  BlockDevice& device_;
  const SectorChecksum& checksum_;
  const Root* root_;
  RootFacts facts_;
  OnLoss on_loss_;
  Recovered found_;
  Replay replay_;
  /// The segments to read.
  std::map<uint32_t, size_t> sizes_;
  /// In order: sectors that fail their checksum or cannot be read.
  std::vector<LogPosition> garbled_;
  /// The latest frame, which is taken once it is known not to be torn.
  FoundFrame frame_;
  LogPosition written_through_;
};

}  // namespace

Recovered recover(BlockDevice& device, const SectorChecksum& checksum, const Root& root) {
  return Recovery(device, checksum, &root, OnLoss::refuse).run();
}

Recovered recover_what_is_left(BlockDevice& device, const SectorChecksum& checksum, const Root* root) {
  return Recovery(device, checksum, root, OnLoss::go_on).run();
}

}  // namespace sherd
