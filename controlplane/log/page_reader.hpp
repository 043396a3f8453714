// Answers requests for pages, one at a time, without holding up the loop or the writes.
//
// A page is planned from the index at one instant. Records are never overwritten, so it stays true to that instant
// however long the reading takes. It is planned again if compaction may have taken its records away meanwhile. A record
// that cannot be read back intact is reported as unknown, and marked as damaged in the index.
#pragma once

#include <optional>
#include <vector>

#include "controlplane/log/slot_index.hpp"
#include "protocol/log_messages.hpp"

namespace sherd {

class PageReader {
 public:
  PageReader(BlockDevice& device, const SectorChecksum& checksum, LogIndex& index, LogRings& rings)
      : device_(device), checksum_(checksum), index_(index), rings_(rings) {}

  /// Does what is due, and says whether there was anything.
  bool advance();
  void complete(DiskOperation operation);

 private:
  struct Wanted {
    Slot slot;
    RecordLocation location;
    bool chosen = false;
  };

  void plan();
  bool outdated() const;
  void start_read();
  std::optional<StoredEntry> extract(const Wanted& wanted, const DiskOperation& read) const;
  void give_up(const Wanted& wanted, const DiskOperation& read);
  bool answer();

  BlockDevice& device_;
  SectorChecksum checksum_;
  LogIndex& index_;
  LogRings& rings_;

  std::optional<LogReadResult> result_;
  LogRead request_;
  Slot kept_;
  bool complained_ = false;
  /// In disk order. Those before `done_` are in the page, and those from there to `requested_` are being read.
  std::vector<Wanted> wanted_;
  size_t done_ = 0;
  size_t requested_ = 0;
  /// Records before this one are read singly, after a read that covered several has failed.
  size_t singly_until_ = 0;
  BlockBuffer buffer_;
};

}  // namespace sherd
