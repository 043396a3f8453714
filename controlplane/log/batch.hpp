// A batch is what one write adds to the log: one frame of whole blocks, which takes effect entirely or not at all.
//
// Its summary names the entries in it. The summary is stored three times (at the batch's head, at its end, and at the
// head of the next batch), so that it can still be learned which slots a damaged batch held.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "controlplane/log/sector.hpp"
#include "controlplane/log/segment.hpp"
#include "controlplane/log/slot_index.hpp"
#include "protocol/log_messages.hpp"

namespace sherd {

/// Consecutive slots of one log whose entries were first proposed in one ballot.
struct SlotSpan {
  LogId log;
  Slot first;
  uint32_t count = 0;
  Ballot origin;

  bool operator==(const SlotSpan&) const = default;
  static auto fields(auto& self) { return std::tie(self.log, self.first, self.count, self.origin); }
};

using Summary = std::vector<SlotSpan>;

/// What a batch says about the one before it.
struct BatchLink {
  RunId run;
  LogPosition end;
  Summary summary;
  static auto fields(auto& self) { return std::tie(self.run, self.end, self.summary); }
};

struct BatchHead {
  BatchLink previous;
  Summary summary;
  uint32_t records = 0;
  static auto fields(auto& self) { return std::tie(self.previous, self.summary, self.records); }
};

/// On disk each has its length in front.
struct BatchRecord {
  LogId log;
  std::variant<StoredEntry, CommitRecord> body;
  static auto fields(auto& self) { return std::tie(self.log, self.body); }
};

/// The most that a record takes, with its length. A share may be a little longer than its secret.
inline constexpr size_t greatest_record_bytes = limits::entry_bytes + limits::entry_public_bytes + 4 * KiB;

/// Collects records, then lays them out with one copy of each share.
class BatchBuilder {
 public:
  static constexpr size_t most_records = 2048;

  struct Placed {
    LogId log;
    Slot slot;
    RecordLocation location;
  };

  explicit BatchBuilder(BatchLink previous) { head_.previous = std::move(previous); }

  /// Takes the record, unless the frame would then exceed `room` bytes.
  bool try_add(LogId log, StoredEntry& entry, size_t room);
  bool try_add(LogId log, const CommitRecord& commit, size_t room);
  bool empty() const { return records_.empty(); }

  /// Fills `frame` for writing at `at`, says where each entry went, and begins the next batch.
  void seal(const SectorChecksum& checksum, RunId run, LogPosition at, BlockBuffer& frame, std::vector<Placed>& placed);

 private:
  size_t frame_bytes(size_t record_bytes, size_t spans) const;
  bool fits(size_t record_bytes, size_t room) const;

  BatchHead head_;
  std::vector<BatchRecord> records_;
  size_t record_bytes_ = 0;
  Buffer scratch_;
};

/// Decodes what follows a record's length. An entry comes without its share, which saves copying it.
std::optional<BatchRecord> decode_without_share(ByteView record);

}  // namespace sherd
