// Where each slot's latest durable record lies, at eight bytes a slot.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>

#include "controlplane/log/log_facts.hpp"
#include "controlplane/log/summary.hpp"

namespace sherd {

class RecordLocation {
 public:
  /// Nowhere.
  RecordLocation() = default;
  /// Of `bytes` that lie `payload_offset` into the payload of the frame at `frame`.
  RecordLocation(LogPosition frame, size_t payload_offset, size_t bytes);

  explicit operator bool() const { return sectors_ != 0; }
  /// The sectors that it touches.
  LogPosition begin() const { return {static_cast<uint32_t>(segment_), static_cast<uint32_t>(sector_ * sector_bytes)}; }
  LogPosition end() const { return begin() + sectors() * sector_bytes; }
  size_t sectors() const { return sectors_; }
  /// Payload bytes of the first sector that come before it.
  size_t skip() const { return skip_; }
  /// An upper bound on its size.
  size_t most_bytes() const { return sectors() * sector_payload_bytes - skip(); }

  bool operator==(const RecordLocation&) const = default;

 private:
  uint64_t segment_ : 26 = 0;
  uint64_t sector_ : 19 = 0;
  uint64_t skip_ : 9 = 0;
  uint64_t sectors_ : 10 = 0;
};

/// The durable state of one log. It holds nothing at or below the kept floor.
class SlotIndex {
 public:
  void put(Slot slot, RecordLocation location);
  /// The slot's latest record is damaged. Above the floor that makes it unknown, until the next put().
  void put_damaged(Slot slot);
  /// Nowhere if the slot is empty or damaged.
  RecordLocation find(Slot slot) const;
  bool is_damaged(Slot slot) const { return damaged_.contains(slot); }
  /// The first slot from there on that has a record or is damaged.
  std::optional<Slot> next_held(Slot from) const;

  /// Every slot from the floor to `committed` must be held. A commit below an earlier one changes nothing.
  void commit(Slot committed);
  /// Takes the promise and the floors.
  void adopt(const LogFacts& facts);

  const LogFacts& facts() const { return facts_; }
  Slot committed() const { return committed_; }
  Slot highest() const { return highest_; }
  bool is_chosen(Slot slot) const { return slot <= committed_ && !facts_.jumped_over(slot); }

  /// Damaged slots, each once, in order.
  std::vector<Slot> take_unreported(size_t most);
  void report_again() { unreported_ = damaged_; }
  bool has_unreported() const { return !unreported_.empty(); }

 private:
  static constexpr size_t chunk_slots = 1024;

  /// In chunks, so that a gap costs nothing and growing never copies.
  std::map<uint64_t, std::array<RecordLocation, chunk_slots>> chunks_;
  std::set<Slot> damaged_;
  std::set<Slot> unreported_;
  LogFacts facts_;
  Slot committed_;
  Slot highest_;
};

struct SegmentUse {
  /// Each log's records lie within these slots.
  std::map<LogId, SlotGap> slots;
  /// Where its last batch ends, and the count of entries there.
  uint32_t bytes = 0;
  uint64_t entries = 0;
  /// A file that has lost data is not used again.
  bool damaged = false;
};

struct LogIndex {
  std::map<LogId, SlotIndex> logs;
  std::map<uint32_t, SegmentUse> segments;
  /// Where each run began to write. A sector that some other run left at that place is not the record.
  std::map<LogPosition, RunId> runs;

  void note_batch(const Summary& summary);
  void note_run(LogPosition at, RunId run);
  /// Whether this is the stamp that the log wrote there.
  bool expects(const std::optional<Stamp>& stamp, LogPosition at) const;
  /// Segments go in order.
  void forget_segment(uint32_t segment);
};

}  // namespace sherd
