// Where each slot's latest durable record lies, at eight bytes a slot.
#pragma once

#include <array>
#include <map>

#include "controlplane/log/sector.hpp"
#include "controlplane/log/segment.hpp"
#include "protocol/identifiers.hpp"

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

 private:
  uint64_t segment_ : 26 = 0;
  uint64_t sector_ : 19 = 0;
  uint64_t skip_ : 9 = 0;
  uint64_t sectors_ : 10 = 0;
};

/// The durable state of one log.
class SlotIndex {
 public:
  void put(Slot slot, RecordLocation location);
  RecordLocation find(Slot slot) const;
  /// Every slot up to `committed` must be held. A commit below an earlier one changes nothing.
  void commit(Slot committed);
  void promise(Ballot ballot) { promised_ = ballot; }

  Ballot promised() const { return promised_; }
  Slot committed() const { return committed_; }
  Slot highest() const { return highest_; }

 private:
  static constexpr size_t chunk_slots = 1024;

  /// In chunks, so that a gap costs nothing and growing never copies.
  std::map<uint64_t, std::array<RecordLocation, chunk_slots>> chunks_;
  Ballot promised_;
  Slot committed_;
  Slot highest_;
};

struct LogIndex {
  std::map<LogId, SlotIndex> logs;
  /// Where each run began to write. A sector that some other run left at that place is not the record.
  std::map<LogPosition, RunId> runs;

  void note_write(LogPosition at, RunId run);
  RunId run_at(LogPosition position) const;
};

}  // namespace sherd
