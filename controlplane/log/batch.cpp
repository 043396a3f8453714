#include "controlplane/log/batch.hpp"

#include "base/codec.hpp"

namespace sherd {
namespace {

constexpr size_t length_bytes = sizeof(uint32_t);

/// The encoded size of a T whose lists are empty.
template <typename T>
size_t fixed_bytes() {
  static const size_t bytes = encode(T{}).size();
  return bytes;
}

template <typename Body>
size_t fixed_record_bytes() {
  return length_bytes + sizeof(LogId) + sizeof(uint8_t) + fixed_bytes<Body>();
}

void summarise(Summary& summary, LogId log, const EntryId& id) {
  if (!summary.empty()) {
    SlotSpan& last = summary.back();
    if (last.log == log && last.first + last.count == id.slot && last.origin == id.origin) {
      ++last.count;
      return;
    }
  }
  summary.push_back({log, id.slot, 1, id.origin});
}

}  // namespace

size_t BatchBuilder::frame_bytes(size_t record_bytes, size_t spans) const {
  const size_t span_bytes = fixed_bytes<SlotSpan>();
  const size_t head = fixed_bytes<BatchHead>() + (head_.previous.summary.size() + spans) * span_bytes;
  const size_t foot = fixed_bytes<Summary>() + spans * span_bytes + length_bytes;
  return round_up_to_block(sectors_for(head + record_bytes + foot) * sector_bytes);
}

bool BatchBuilder::fits(size_t record_bytes, size_t room) const {
  return records_.size() < most_records && frame_bytes(record_bytes_ + record_bytes, head_.summary.size() + 1) <= room;
}

bool BatchBuilder::try_add(LogId log, StoredEntry& entry, size_t room) {
  const size_t bytes = fixed_record_bytes<StoredEntry>() + entry.header.public_body.size() + entry.share.bytes.size();
  SHERD_ASSERT(bytes <= greatest_record_bytes);
  if (!fits(bytes, room)) return false;
  summarise(head_.summary, log, entry.header.id);
  records_.push_back({log, std::move(entry)});
  record_bytes_ += bytes;
  return true;
}

bool BatchBuilder::try_add(LogId log, const CommitRecord& commit, size_t room) {
  const size_t bytes = fixed_record_bytes<CommitRecord>();
  if (!fits(bytes, room)) return false;
  records_.push_back({log, commit});
  record_bytes_ += bytes;
  return true;
}

void BatchBuilder::seal(const SectorChecksum& checksum, RunId run, LogPosition at, BlockBuffer& frame,
                        std::vector<Placed>& placed) {
  frame.reset(frame_bytes(record_bytes_, head_.summary.size()));
  FrameWriter writer(frame.span());
  head_.records = static_cast<uint32_t>(records_.size());
  scratch_.clear();
  Writer{scratch_}(head_);
  writer.append(scratch_.view());

  for (BatchRecord& record : records_) {
    // A share is the last field of its record, so it can go straight to the frame once its length is filled in.
    auto* entry = std::get_if<StoredEntry>(&record.body);
    const Bytes share = entry != nullptr ? std::exchange(entry->share.bytes, {}) : Bytes();
    scratch_.resize(length_bytes);
    Writer{scratch_}(record);
    const size_t bytes = scratch_.size() + share.size();
    store(scratch_.data(), static_cast<uint32_t>(bytes - length_bytes));
    if (entry != nullptr) {
      store(scratch_.data() + scratch_.size() - length_bytes, static_cast<uint32_t>(share.size()));
      placed.push_back({record.log, entry->header.slot(), RecordLocation(at, writer.written(), bytes)});
    }
    writer.append(scratch_.view());
    writer.append(share.view());
  }

  scratch_.clear();
  Writer{scratch_}(head_.summary);
  Writer{scratch_}(static_cast<uint32_t>(scratch_.size()));
  writer.pad(scratch_.size());
  writer.append(scratch_.view());
  writer.seal(checksum, at.offset, run, at.segment);

  head_.previous.run = run;
  head_.previous.end = at + frame.size();
  head_.previous.summary.swap(head_.summary);
  head_.summary.clear();
  records_.clear();
  record_bytes_ = 0;
}

std::optional<BatchRecord> decode_without_share(ByteView record) {
  Reader reader(record);
  BatchRecord decoded{reader.read<LogId>(), {}};
  const auto kind = reader.read<uint8_t>();
  if (kind != decoded.body.index()) return decode<BatchRecord>(record);
  auto& entry = std::get<StoredEntry>(decoded.body);
  ByteView share;
  reader(entry.accepted, entry.chosen, entry.header, share);
  if (!reader.finished()) return std::nullopt;
  return decoded;
}

}  // namespace sherd
