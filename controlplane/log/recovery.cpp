#include "controlplane/log/recovery.hpp"

#include <algorithm>
#include <string_view>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "base/log.hpp"

namespace sherd {
namespace {

constexpr size_t read_bytes = 2 * MiB;

/// The rows of the recovery table in docs/disk-format.md.
enum class Finding {
  /// Never written, or zeroed ahead of the log.
  blank,
  /// From a recycled segment's earlier life, or from a torn batch that a later run has written over.
  old,
  /// A piece of the batch that follows the last whole one.
  next_batch,
  /// Damage: neither blank nor intact.
  garbled,
  /// Damage: from a segment or a run that the root has not reached.
  too_new,
  /// Damage: its batch was begun only after one that is not whole had become durable.
  after_gap,
};

class Recovery {
 public:
  Recovery(BlockDevice& device, const SectorChecksum& checksum, const Root& root)
      : device_(device), checksum_(checksum), root_(root), facts_(root.facts()) {
    found_.last.end = {facts_.first_segment() - 1, 0};
  }

  Recovered run() {
    check_files();
    scan_segments();
    if (found_.last.end < facts_.reached) refuse(gap(), "the log ends here, but it once reached further");
    if (!torn_.empty()) {
      const LogPosition at = torn_.rbegin()->second;
      log::info("ignoring a write that was cut short and never acknowledged, in {} at offset {}",
                device_.path_of(segment_name(at.segment)), at.offset);
    }
    for (const auto& [log, ballot] : facts_.promises) {
      found_.index.logs[log].promise(ballot);
      found_.logs[log].promised = ballot;
    }
    for (auto& [log, open] : open_) {
      for (auto& [slot, entry] : open) found_.logs[log].open.push_back(std::move(entry));
    }
    return std::move(found_);
  }

 private:
  [[noreturn]] void refuse(LogPosition at, std::string_view reason) const {
    throw Error(
        "{} is damaged at offset {}: {}. Nothing was changed. This node must not vote without what it stored; keep it "
        "stopped, check its disk, and run the cluster on its other nodes",
        device_.path_of(segment_name(at.segment)), at.offset, reason);
  }

  /// Where the batch after the last whole one should have been.
  LogPosition gap() const {
    const LogPosition end = found_.last.end;
    return end.offset < facts_.segment_bytes(end.segment) ? end : end.next_segment();
  }

  void check_files() {
    std::map<uint32_t, uint64_t> sizes;
    for (const FileInfo& file : device_.list()) {
      if (const std::optional<uint32_t> segment = segment_number(file.name)) sizes[*segment] = file.bytes;
    }
    for (uint32_t segment = facts_.first_segment(); segment <= facts_.last_segment(); ++segment) {
      const auto size = sizes.find(segment);
      if (size == sizes.end()) refuse({segment, 0}, "the file is missing");
      if (size->second < facts_.segment_bytes(segment)) {
        refuse({segment, static_cast<uint32_t>(size->second)}, "the file is cut short");
      }
    }
    for (auto size = sizes.upper_bound(facts_.last_segment()); size != sizes.end(); ++size) {
      if (size->second >= block_bytes) check_unused(size->first);
      found_.unlisted.push_back(segment_name(size->first));
    }
  }

  void check_unused(uint32_t segment) {
    const BlockBuffer block = device_.perform(DiskOperation::read(segment_name(segment), 0, BlockBuffer(block_bytes)));
    for (size_t at = 0; at < block_bytes; at += sector_bytes) {
      const std::optional<Stamp> stamp = checksum_.verify(block.data() + at, at);
      if (stamp && stamp->serial >= segment) refuse({segment, 0}, "it is newer than the root files");
    }
  }

  /// Keeps one read ahead, so that the disk works while we check.
  void scan_segments() {
    LogPosition at{facts_.first_segment(), 0};
    BlockBuffer spare;
    start_read(at, {});
    while (std::optional<DiskOperation> read = device_.wait()) {
      device_.require_success(*read);
      LogPosition next = at + read->buffer.size();
      if (next.offset == facts_.segment_bytes(next.segment)) next = next.next_segment();
      start_read(next, std::move(spare));
      for (size_t offset = 0; offset < read->buffer.size(); offset += sector_bytes) {
        take_sector(read->buffer.data() + offset, at + offset);
      }
      spare = std::move(read->buffer);
      at = next;
    }
  }

  void start_read(LogPosition at, BlockBuffer buffer) {
    if (at.segment > facts_.last_segment()) return;
    buffer.reset(std::min<size_t>(read_bytes, facts_.segment_bytes(at.segment) - at.offset));
    device_.submit(DiskOperation::read(segment_name(at.segment), at.offset, std::move(buffer)));
  }

  static LogPosition start_of(const Stamp& stamp, LogPosition at) {
    return {at.segment, static_cast<uint32_t>(at.offset - stamp.index * sector_bytes)};
  }

  Finding classify(const uint8_t* sector, const std::optional<Stamp>& stamp, LogPosition at) const {
    if (!stamp) return is_blank(sector) ? Finding::blank : Finding::garbled;
    if (stamp->serial > at.segment || stamp->run > root_.run()) return Finding::too_new;
    if (stamp->serial < at.segment || stamp->run < found_.last.run) return Finding::old;
    const LogPosition start = start_of(*stamp, at);
    if (start != found_.last.end && start != found_.last.end.next_segment()) return Finding::after_gap;
    // Each run may have left one torn batch, but not two.
    const auto earlier = torn_.find(stamp->run);
    return earlier == torn_.end() || earlier->second == start ? Finding::next_batch : Finding::after_gap;
  }

  void take_sector(const uint8_t* sector, LogPosition at) {
    const std::optional<Stamp> stamp = checksum_.verify(sector, at.offset);
    switch (classify(sector, stamp, at)) {
      case Finding::blank:
      case Finding::old:
        return;
      case Finding::next_batch:
        return collect(sector, *stamp, start_of(*stamp, at));
      case Finding::garbled:
        refuse(at, "a sector fails its checksum");
      case Finding::too_new:
        refuse(at, "a sector belongs to a later segment, or is newer than the root files");
      case Finding::after_gap:
        refuse(gap(), "a write is incomplete or missing, yet later ones follow it");
    }
  }

  void collect(const uint8_t* sector, const Stamp& stamp, LogPosition start) {
    torn_.try_emplace(stamp.run, start);
    if (stamp.index == 0) {
      payload_.clear();
      collecting_ = stamp.run;
    }
    if (stamp.run != collecting_ || payload_.size() != stamp.index * sector_payload_bytes) return;
    payload_.append(ByteView(sector, sector_payload_bytes));
    if (stamp.index + 1 != stamp.count) return;
    take_batch(stamp.run, start, stamp.count * sector_bytes);
    payload_.clear();
    torn_.clear();
  }

  void take_batch(RunId run, LogPosition start, size_t bytes) {
    Reader reader(payload_.view());
    auto head = reader.read<BatchHead>();
    if (!reader.ok() || bytes % block_bytes != 0) refuse(start, "a write is malformed");
    // The first batch's predecessor, if it had one, went with an earlier segment.
    const bool linked = found_.index.runs.empty()
                            ? head.previous.end.segment < start.segment
                            : head.previous.end == found_.last.end && head.previous.run == found_.last.run;
    if (!linked) refuse(gap(), "the next write found does not follow the one that ends here");

    for (uint32_t count = 0; count < head.records; ++count) {
      const size_t offset = payload_.size() - reader.remaining();
      std::optional<BatchRecord> record = decode_without_share(reader.read<ByteView>());
      const size_t record_bytes = payload_.size() - reader.remaining() - offset;
      if (!record || record_bytes > greatest_record_bytes) {
        throw Error(
            "{} holds a record at offset {} that this version of Sherd does not know; run the one that wrote it",
            device_.path_of(segment_name(start.segment)), start.offset);
      }
      if (auto* entry = std::get_if<StoredEntry>(&record->body)) {
        take_entry(record->log, std::move(*entry), RecordLocation(start, offset, record_bytes));
      } else {
        take_commit(record->log, std::get<CommitRecord>(record->body), start);
      }
    }
    found_.index.note_write(start, run);
    found_.last = {run, start + bytes, std::move(head.summary)};
  }

  void take_entry(LogId log, StoredEntry entry, RecordLocation location) {
    const Slot slot = entry.header.slot();
    SlotIndex& index = found_.index.logs[log];
    index.put(slot, location);
    if (slot <= index.committed()) return;
    std::map<Slot, StoredEntry>& open = open_[log];
    open.insert_or_assign(open.end(), slot, std::move(entry));
  }

  void take_commit(LogId log, const CommitRecord& commit, LogPosition at) {
    RecoveredLog& recovered = found_.logs[log];
    if (commit.committed.slot < recovered.ids.last()) return;
    std::map<Slot, StoredEntry>& open = open_[log];
    while (recovered.ids.last() < commit.committed.slot) {
      const Slot slot = recovered.ids.last() + 1;
      if (open.empty() || open.begin()->first != slot) {
        refuse(at, fmt::format("slot {} is committed but has no entry", slot.value));
      }
      recovered.ids.add(open.begin()->second.header.id);
      open.erase(open.begin());
    }
    recovered.committed = commit.committed;
    found_.index.logs[log].commit(commit.committed.slot);
  }

  BlockDevice& device_;
  const SectorChecksum& checksum_;
  const Root& root_;
  const RootFacts& facts_;
  Recovered found_;
  /// Headers are kept only until a commit covers them, which bounds the memory that recovery needs.
  std::map<LogId, std::map<Slot, StoredEntry>> open_;
  /// Since the last whole batch: where each run began one.
  std::map<RunId, LogPosition> torn_;
  /// The unbroken beginning of the batch being read.
  Buffer payload_;
  RunId collecting_;
};

}  // namespace

Recovered recover(BlockDevice& device, const SectorChecksum& checksum, const Root& root) {
  return Recovery(device, checksum, root).run();
}

}  // namespace sherd
