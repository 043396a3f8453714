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
  if (slot <= facts_.kept.slot) return;
  chunks_[slot.value / chunk_slots][slot.value % chunk_slots] = location;
  highest_ = std::max(highest_, slot);
  damaged_.erase(slot);
  unreported_.erase(slot);
}

void SlotIndex::put_damaged(Slot slot) {
  if (find(slot)) put(slot, {});
  if (slot <= facts_.floor.slot) return;
  highest_ = std::max(highest_, slot);
  damaged_.insert(slot);
  unreported_.insert(slot);
}

RecordLocation SlotIndex::find(Slot slot) const {
  const auto chunk = chunks_.find(slot.value / chunk_slots);
  if (chunk == chunks_.end() || slot <= facts_.kept.slot) return {};
  return chunk->second[slot.value % chunk_slots];
}

std::optional<Slot> SlotIndex::next_held(Slot from) const {
  from = std::max(from, facts_.kept.slot + 1);
  const auto damaged = damaged_.lower_bound(from);
  for (auto chunk = chunks_.lower_bound(from.value / chunk_slots); chunk != chunks_.end(); ++chunk) {
    const Slot base(chunk->first * chunk_slots);
    for (size_t at = std::max(from, base) - base; at < chunk_slots; ++at) {
      if (chunk->second[at]) return damaged == damaged_.end() ? base + at : std::min(base + at, *damaged);
    }
  }
  return damaged == damaged_.end() ? std::nullopt : std::optional(*damaged);
}

void SlotIndex::commit(Slot committed) {
  while (committed_ < committed) {
    ++committed_;
    SHERD_ASSERT(find(committed_) || damaged_.contains(committed_));
  }
}

void SlotIndex::adopt(const LogFacts& facts) {
  facts_ = facts;
  const Slot floor = facts_.floor.slot;
  committed_ = std::max(committed_, floor);
  highest_ = std::max(highest_, floor);
  chunks_.erase(chunks_.begin(), chunks_.lower_bound((facts_.kept.slot.value + 1) / chunk_slots));
  damaged_.erase(damaged_.begin(), damaged_.upper_bound(floor));
  unreported_.erase(unreported_.begin(), unreported_.upper_bound(floor));
}

std::vector<Slot> SlotIndex::take_unreported(size_t most) {
  std::vector<Slot> slots;
  while (!unreported_.empty() && slots.size() < most) slots.push_back(unreported_.extract(unreported_.begin()).value());
  return slots;
}

void LogIndex::note_batch(const Summary& summary) {
  SegmentUse& use = segments[summary.end.segment];
  use.bytes = summary.end.offset;
  use.entries = summary.entries;
  for (const SlotSpan& span : summary.spans) {
    const SlotGap held{span.first - 1, span.first + (span.count - 1)};
    SlotGap& all = use.slots.try_emplace(span.log, held).first->second;
    all = {std::min(all.after, held.after), std::max(all.through, held.through)};
  }
}

void LogIndex::note_run(LogPosition at, RunId run) {
  if (runs.empty() || runs.rbegin()->second != run) runs.emplace(at, run);
}

bool LogIndex::expects(const std::optional<Stamp>& stamp, LogPosition at) const {
  const auto after = runs.upper_bound(at);
  return stamp && stamp->serial == at.segment && after != runs.begin() && stamp->run == std::prev(after)->second;
}

void LogIndex::forget_segment(uint32_t segment) {
  segments.erase(segment);
  while (runs.size() > 1 && std::next(runs.begin())->first.segment <= segment) runs.erase(runs.begin());
}

}  // namespace sherd
