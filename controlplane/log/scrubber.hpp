// Rereads the folder slowly, so that rot is found while the other nodes can still repair it.
//
// A pass checks both copies of the identity and of the root, and rewrites a bad one. It then checks every sector of the
// log, and marks as damaged the records that are still needed and lie on a bad one. Damage that is
// still not repaired is reported again, since a report can cross a write to the same slot and be passed over.
#pragma once

#include "base/clock.hpp"
#include "controlplane/log/data_folder.hpp"
#include "controlplane/log/root.hpp"
#include "controlplane/log/slot_index.hpp"

namespace sherd {

class Scrubber {
 public:
  Scrubber(BlockDevice& device, const FolderIdentity& identity, Root& root, LogIndex& index, size_t bytes_per_second,
           Duration pause);

  /// Starts what is due, and says whether there was anything.
  bool advance(Instant now);
  void complete(DiskOperation operation);
  Instant deadline() const { return busy_ ? never : due_; }

 private:
  enum class Step { identity, root, segments };

  void read(std::string file, uint64_t offset, size_t bytes, Instant now);
  void read_segments(Instant now);
  void check_identity(const DiskOperation& read);
  void check_sectors(const DiskOperation& read);
  /// `bad` is in order, and within one segment.
  void mark_records_on(const std::vector<LogPosition>& bad, const DiskOperation& read);
  void next_copy(Step then);

  BlockDevice& device_;
  FolderIdentity identity_;
  SectorChecksum checksum_;
  Root& root_;
  LogIndex& index_;
  size_t bytes_per_second_;
  Duration pause_;

  Instant due_ = never;
  bool busy_ = false;
  Step step_ = Step::identity;
  size_t copy_ = 0;
  /// What the root's copy should hold. Nothing if it was being written.
  std::optional<Root::Revision> revision_;
  LogPosition at_;
  /// Where the log ended when the pass began, so that a pass ends however fast the log grows.
  LogPosition end_;
  /// Up to here blocks are read singly, after a longer read has failed.
  LogPosition singly_until_;
  BlockBuffer buffer_;
};

}  // namespace sherd
