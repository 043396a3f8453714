#include "controlplane/log/batch.hpp"

#include <algorithm>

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

/// The length, the log and the kind.
constexpr size_t record_prefix_bytes = length_bytes + sizeof(LogId) + sizeof(uint8_t);

}  // namespace

bool BatchContents::well_formed() const {
  return summary.well_formed() && summary.own_entries() <= record_bytes.size() &&
         std::ranges::all_of(record_bytes, [](uint32_t bytes) { return bytes <= greatest_record_bytes; });
}

BatchBuilder::BatchBuilder(Summary previous) {
  head_.contents.summary.entries = previous.entries;
  head_.previous = std::move(previous);
}

size_t BatchBuilder::frame_bytes(size_t record_bytes, size_t records, size_t spans) const {
  const size_t lists = spans * fixed_bytes<SlotSpan>() + records * length_bytes;
  const size_t head = fixed_bytes<BatchHead>() + head_.previous.spans.size() * fixed_bytes<SlotSpan>() + lists;
  const size_t foot = fixed_bytes<BatchContents>() + lists + length_bytes;
  return round_up_to_block(sectors_for(head + record_bytes + foot) * sector_bytes);
}

bool BatchBuilder::fits(size_t record_bytes, size_t room) const {
  return records_.size() < most_batch_records && frame_bytes(record_bytes_ + record_bytes, records_.size() + 1,
                                                             head_.contents.summary.spans.size() + 1) <= room;
}

void BatchBuilder::add(BatchRecord record, size_t bytes) {
  SHERD_ASSERT(bytes <= greatest_record_bytes);
  records_.push_back(std::move(record));
  head_.contents.record_bytes.push_back(static_cast<uint32_t>(bytes));
  record_bytes_ += bytes;
}

bool BatchBuilder::try_add(LogId log, StoredEntry& entry, size_t room) {
  const size_t bytes =
      record_prefix_bytes + fixed_bytes<StoredEntry>() + entry.header.public_body.size() + entry.share.bytes.size();
  SHERD_ASSERT(bytes <= greatest_record_bytes);
  if (!fits(bytes, room)) return false;
  head_.contents.summary.add(log, entry.header.id);
  add({log, std::move(entry)}, bytes);
  return true;
}

bool BatchBuilder::try_add(LogId log, const CommitRecord& commit, size_t room) {
  scratch_.clear();
  Writer{scratch_}(commit);
  const size_t bytes = record_prefix_bytes + scratch_.size();
  if (!fits(bytes, room)) return false;
  add({log, commit}, bytes);
  return true;
}

void BatchBuilder::seal(const SectorChecksum& checksum, RunId run, LogPosition at, BlockBuffer& frame,
                        std::vector<Placed>& placed) {
  BatchContents& contents = head_.contents;
  frame.reset(frame_bytes(record_bytes_, records_.size(), contents.summary.spans.size()));
  FrameWriter writer(frame.span());
  contents.summary.run = run;
  contents.summary.end = at + frame.size();
  // The head states its own size, so it is encoded once to learn that.
  scratch_.clear();
  Writer{scratch_}(head_);
  contents.records_at = static_cast<uint32_t>(scratch_.size());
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
  SHERD_ASSERT(writer.written() == contents.records_at + record_bytes_);

  scratch_.clear();
  Writer{scratch_}(contents);
  Writer{scratch_}(static_cast<uint32_t>(scratch_.size()));
  writer.pad(scratch_.size());
  writer.append(scratch_.view());
  writer.seal(checksum, at.offset, run, at.segment);

  head_.previous = contents.summary;
  contents.summary.spans.clear();
  contents.record_bytes.clear();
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
