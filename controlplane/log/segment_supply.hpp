// Keeps room ready ahead of the log's end, in the background.
//
// A segment is a freed one renamed, or is created with all its space reserved. It is listed in the root before it is
// used. So a full disk shows up here, as a wait, and not as a failed write. The blocks just ahead of the log are also
// zeroed, which spares each small write a commit of the file system's journal. Large writes gain less from that than it
// costs to write every block twice, so they go to space that is only reserved.
#pragma once

#include <set>

#include "base/clock.hpp"
#include "controlplane/log/compactor.hpp"
#include "controlplane/log/root.hpp"

namespace sherd {

class SegmentSupply {
 public:
  /// `end` is where the log goes on.
  SegmentSupply(BlockDevice& device, Root& root, Compactor& compactor, uint32_t segment_bytes, LogPosition end);

  /// Bytes from `position` to the end of its segment. Zero if that segment is not ready.
  size_t room(LogPosition position) const;
  /// Announces a write, so that no more zeros are sent its way.
  void claim(LogPosition at, size_t bytes);
  /// Whether the claimed write must wait for zeros that are already on their way.
  bool claim_obstructed() const;
  /// The first segment that a write may be under way to.
  uint32_t first_busy() const;
  /// While there is no space for the spares: the bytes that batches from `position` on are sure to find room for.
  std::optional<size_t> reserve(LogPosition position) const;

  /// Starts what is due, and says whether there was anything.
  bool advance(Instant now);
  void complete(DiskOperation operation);
  Instant deadline() const { return retry_at_; }

 private:
  enum class Creation { idle, creating, failed, waiting, listing };

  bool advance_creation(Instant now);
  bool has_spares() const;
  bool advance_zeroing();
  bool writes_are_large() const;

  BlockDevice& device_;
  Root& root_;
  Compactor& compactor_;
  uint32_t segment_bytes_;
  /// The last segment that is durably listed.
  uint32_t ready_;
  Creation creation_ = Creation::idle;
  Root::Revision listing_ = 0;
  Instant retry_at_ = never;
  bool short_of_space_ = false;
  /// Segments ahead that were written in an earlier life, and so need no zeros.
  std::set<uint32_t> recycled_;

  LogPosition claim_begin_;
  LogPosition claim_end_;
  size_t average_write_bytes_ = 0;

  size_t zeroing_step_;
  BlockBuffer zeros_;
  /// Where the write of zeros now under way begins. It ends at `zeroed_`.
  std::optional<LogPosition> zeroing_;
  LogPosition zeroed_;
};

}  // namespace sherd
