// A batch is what one write adds to the log: one frame of whole blocks, which takes effect entirely or not at all.
//
// Its contents are listed at its head and at its foot, and its summary again at the head of the next batch. So damage
// costs only the records that it touches, and it can still be learned which those were.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "controlplane/log/sector.hpp"
#include "controlplane/log/segment.hpp"
#include "controlplane/log/slot_index.hpp"
#include "protocol/log_messages.hpp"

namespace sherd {

/// Past this, a larger write gains no throughput and only delays the entries at its front.
inline constexpr size_t greatest_batch_bytes = 4 * MiB;

struct BatchContents {
  Summary summary;
  /// Where in the payload the records begin, and the size of each. The summary's entries come first, then commits.
  uint32_t records_at = 0;
  std::vector<uint32_t> record_bytes;

  bool well_formed() const;
  static auto fields(auto& self) { return std::tie(self.summary, self.records_at, self.record_bytes); }
};

struct BatchHead {
  Summary previous;
  BatchContents contents;
  static auto fields(auto& self) { return std::tie(self.previous, self.contents); }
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
  struct Placed {
    LogId log;
    Slot slot;
    RecordLocation location;
  };

  explicit BatchBuilder(Summary previous);

  /// Takes the record, unless the frame would then exceed `room` bytes. No entry may follow a commit.
  bool try_add(LogId log, StoredEntry& entry, size_t room);
  bool try_add(LogId log, const CommitRecord& commit, size_t room);
  bool empty() const { return records_.empty(); }
  /// Of the batch sealed last.
  const Summary& previous() const { return head_.previous; }
  /// What the batch takes before any record is in it.
  size_t least_bytes() const { return frame_bytes(0, 0, 0); }

  /// Fills `frame` for writing at `at`, says where each entry went, and begins the next batch.
  void seal(const SectorChecksum& checksum, RunId run, LogPosition at, BlockBuffer& frame, std::vector<Placed>& placed);

 private:
  size_t frame_bytes(size_t record_bytes, size_t records, size_t spans) const;
  bool fits(size_t record_bytes, size_t room) const;
  void add(BatchRecord record, size_t bytes);

  BatchHead head_;
  std::vector<BatchRecord> records_;
  size_t record_bytes_ = 0;
  Buffer scratch_;
};

/// Decodes what follows a record's length. An entry comes without its share, which saves copying it.
std::optional<BatchRecord> decode_without_share(ByteView record);

}  // namespace sherd
