// The root: the few facts that must outlive any segment. They are the promises and floors, and which segments
// must exist.
//
// It has two copies, in two files. A revision is written to one and only then to the other, so a crash can tear at
// most one, and it counts as durable only once it is in both, so either may be lost.
#pragma once

#include <map>
#include <vector>

#include "base/randomness.hpp"
#include "controlplane/log/log_facts.hpp"
#include "controlplane/log/summary.hpp"

namespace sherd {

/// Consecutive segments of one size.
struct SegmentRange {
  uint32_t first = 0;
  uint32_t last = 0;
  uint32_t bytes = 0;
  static auto fields(auto& self) { return std::tie(self.first, self.last, self.bytes); }
};

struct RootFacts {
  std::map<LogId, LogFacts> logs;
  /// In order. No segment is written to before it is listed here, so a missing one is always noticed.
  std::vector<SegmentRange> segments;
  /// The log was durable at least as far as this batch.
  Summary reached;
  /// Entries that were in segments no longer listed.
  uint64_t entries_dropped = 0;
  /// Promises and floors in the folder's life.
  uint64_t changes = 0;
  /// Why the node must never vote again.
  std::optional<std::string> condemned;

  /// Zero if it is not listed.
  uint32_t segment_bytes(uint32_t segment) const;
  uint32_t first_segment() const { return segments.empty() ? 1 : segments.front().first; }
  uint32_t last_segment() const { return segments.empty() ? 0 : segments.back().last; }
  void add_segment(uint32_t bytes);
  /// Never the only one.
  void drop_first_segment();
};

class Root {
 public:
  using Revision = uint64_t;

  static void format(BlockDevice& device, const SectorChecksum& checksum);

  /// Reads the newer intact copy, and changes nothing. Throws Error if both are lost.
  Root(BlockDevice& device, const SectorChecksum& checksum);
  /// Records a new run in both copies, which also restores a lost one. Blocks.
  void begin_run(Randomness& randomness);

  RunId run() const { return run_; }
  /// A change is written with the next revision.
  RootFacts& facts() { return facts_; }
  const RootFacts& facts() const { return facts_; }
  /// Asks for the facts as they now stand to be made durable.
  Revision save() { return wanted_ = started_ + 1; }
  bool durable(Revision revision) const { return durable_ >= revision; }

  static std::string copy_name(size_t copy);
  /// The revision that both copies hold, unless one is being written.
  std::optional<Revision> settled() const;
  size_t stored_bytes() const { return std::max(sealed_.size(), block_bytes); }
  /// Restores the copy if it is bad. The root must have been settled for as long as the read took.
  void check_copy(size_t copy, const DiskOperation& read);

  /// Starts the next write if one is due, and says whether it did.
  bool advance();
  void complete(DiskOperation operation);

 private:
  enum class Step { idle, writing_first, second_due, writing_second };

  BlockDevice& device_;
  SectorChecksum checksum_;
  RootFacts facts_;
  RunId run_;
  /// The copy that was not read goes first, since it may be the only bad one.
  size_t first_copy_ = 0;
  /// Copies whose file is missing or of the wrong size.
  std::vector<std::string> to_create_;
  Step step_ = Step::idle;
  BlockBuffer sealed_;
  Revision wanted_ = 0;
  Revision started_ = 0;
  Revision durable_ = 0;
};

}  // namespace sherd
