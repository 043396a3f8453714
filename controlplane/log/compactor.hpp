// Frees the leading segments that hold no slot above any log's kept floor.
//
// A segment is first taken out of the root, and only once both copies agree is its file touched. Files are kept for
// the supply, because blocks that have been written before sync faster: all of them while the log is busy, and
// otherwise a few. The rest, and any that a whole round between two snapshots did not need, are deleted. That goes at a
// pace, since freeing gigabytes at once stalls the syncs of a file system that discards them.
#pragma once

#include <deque>

#include "base/clock.hpp"
#include "controlplane/log/root.hpp"
#include "controlplane/log/slot_index.hpp"

namespace sherd {

class Compactor {
 public:
  /// `freed` were unlisted by an earlier run. Only files of `segment_bytes` are kept.
  Compactor(BlockDevice& device, Root& root, LogIndex& index, size_t segment_bytes, const std::vector<FileInfo>& freed);

  /// Leaves alone the segments from `busy` on. Says whether it did anything.
  bool advance(uint32_t busy, Instant now);
  Instant deadline() const { return paused_until_; }
  void complete(const DiskOperation& operation);

  bool has_reusable() const { return !reusable_.empty(); }
  std::string take_reusable();
  /// Deletes one that could not be reused after all.
  void discard(std::string file) { unlisted_.push_back({.file = {std::move(file)}}); }

 private:
  struct Unlisted {
    FileInfo file;
    bool damaged = false;
    Root::Revision revision = 0;
  };

  bool is_dead(const SegmentUse& use) const;
  bool unlist(uint32_t busy);
  bool release(Instant now);

  BlockDevice& device_;
  Root& root_;
  LogIndex& index_;
  size_t segment_bytes_;
  std::deque<Unlisted> unlisted_;
  std::vector<std::string> reusable_;
  bool removing_ = false;
  /// How many of the unlisted, from the front, were still waiting when more were freed.
  size_t surplus_ = 0;
  bool just_taken_ = false;
  Instant busy_until_;
  Instant paused_until_ = never;
  Instant remove_at_;
};

}  // namespace sherd
