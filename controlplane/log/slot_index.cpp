#include "controlplane/log/slot_index.hpp"

#include <algorithm>

namespace sherd {

static_assert(sizeof(RecordLocation) == sizeof(uint64_t));

RecordLocation::RecordLocation(LogPosition frame, size_t payload_offset, size_t bytes) {
  const size_t sector = frame.offset / sector_bytes + payload_offset / sector_payload_bytes;
  const size_t skip = payload_offset % sector_payload_bytes;
  const size_t sectors = sectors_for(skip + bytes);
  segment_ = frame.segment;
  sector_ = sector;
  skip_ = skip;
  sectors_ = sectors;
  SHERD_ASSERT(segment_ == frame.segment && sector_ == sector && sectors_ == sectors);
}

void SlotIndex::put(Slot slot, RecordLocation location) {
  chunks_[slot.value / chunk_slots][slot.value % chunk_slots] = location;
  highest_ = std::max(highest_, slot);
}

RecordLocation SlotIndex::find(Slot slot) const {
  const auto chunk = chunks_.find(slot.value / chunk_slots);
  return chunk == chunks_.end() ? RecordLocation() : chunk->second[slot.value % chunk_slots];
}

void SlotIndex::commit(Slot committed) {
  while (committed_ < committed) {
    ++committed_;
    SHERD_ASSERT(find(committed_));
  }
}

void LogIndex::note_write(LogPosition at, RunId run) {
  if (runs.empty() || runs.rbegin()->second != run) runs.emplace(at, run);
}

RunId LogIndex::run_at(LogPosition position) const {
  const auto after = runs.upper_bound(position);
  SHERD_ASSERT(after != runs.begin());
  return std::prev(after)->second;
}

}  // namespace sherd
