// Group commit. Whenever the disk is free, everything that waits in the ring becomes one batch and one durable write.
//
// Only one batch is under way at a time, which recovery relies on. Its promises and floors go to the root before its
// entries go to the log, and the index and the durable count move together, once both are done.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "base/clock.hpp"
#include "controlplane/log/batch.hpp"
#include "controlplane/log/recovery.hpp"
#include "controlplane/log/root.hpp"
#include "controlplane/log/segment_supply.hpp"

namespace sherd {

class Appender {
 public:
  Appender(BlockDevice& device, const SectorChecksum& checksum, Root& root, SegmentSupply& supply, Recovered& recovered,
           LogRings& rings);

  /// Does what is due, and says whether there was anything.
  bool advance(Instant now);
  void complete(DiskOperation operation);
  Instant deadline() const;

  /// Whether, after advance() found nothing to do, every record pushed is durable.
  bool drained() const { return step_ == Step::idle && !held_ && unwritten_.empty(); }

 private:
  enum class Step { idle, sealed, writing };

  bool gather(Instant now);
  /// False if the record must wait for the next batch, or for room.
  bool take(LogWrite& write, Instant now);
  template <typename Record>
  bool add_to_batch(LogId log, Record& record);
  void take_floor(LogId log, const FloorRecord& floor);
  void add_commits();
  void commit_in_root(LogId log);
  void save_facts();
  bool dispatch();
  void publish();
  bool report();

  BlockDevice& device_;
  SectorChecksum checksum_;
  Root& root_;
  SegmentSupply& supply_;
  LogIndex& index_;
  LogRings& rings_;

  Step step_ = Step::idle;
  /// Where the batch being built, or under way, begins.
  LogPosition position_;
  BatchBuilder batch_;
  /// Popped, but not yet in a batch.
  std::optional<LogWrite> held_;
  /// Each log's latest commit. Those in `unwritten_` are in no batch yet, and go alone at `commits_due_`.
  std::map<LogId, CommitRecord> commits_;
  std::set<LogId> unwritten_;
  Instant commits_due_ = never;

  // The batch under way.
  BlockBuffer frame_;
  bool has_frame_ = false;
  Root::Revision facts_saved_ = 0;
  bool facts_changed_ = false;
  std::vector<BatchBuilder::Placed> placed_;

  uint64_t taken_ = 0;
  /// What the batch after the durable ones takes, whatever it holds.
  size_t next_head_bytes_;
  LogDurable durable_;
  LogDurable reported_;
};

}  // namespace sherd
