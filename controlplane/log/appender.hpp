// Group commit. Whenever the disk is free, everything that waits in the ring becomes one batch and one durable write.
//
// Only one batch is under way at a time, which recovery relies on. Its promises go to the root before its entries go
// to the log, and the index and the durable count move together, once both are done.
#pragma once

#include <map>
#include <optional>

#include "base/clock.hpp"
#include "controlplane/log/batch.hpp"
#include "controlplane/log/root.hpp"
#include "controlplane/log/segment_supply.hpp"

namespace sherd {

class Appender {
 public:
  Appender(BlockDevice& device, const SectorChecksum& checksum, Root& root, SegmentSupply& supply, LogIndex& index,
           LogRings& rings, BatchLink last);

  /// Does what is due, and says whether there was anything.
  bool advance(Instant now);
  void complete(DiskOperation operation);
  Instant deadline() const;

  /// Whether, after advance() found nothing to do, every record pushed is durable.
  bool drained() const { return step_ == Step::idle && !held_ && commits_.empty(); }

 private:
  enum class Step { idle, sealed, writing };

  bool gather(Instant now);
  /// False if the record must wait for the next batch, or for room.
  bool take(LogWrite& write, Instant now);
  template <typename Record>
  bool add_to_batch(LogId log, Record& record);
  void add_commits();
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
  /// Each log's latest commit that is not yet in a batch, and when they go alone.
  std::map<LogId, CommitRecord> commits_;
  Instant commits_due_ = never;
  bool commits_lack_room_ = false;

  // The batch under way.
  BlockBuffer frame_;
  bool has_frame_ = false;
  Root::Revision promises_saved_ = 0;
  std::vector<BatchBuilder::Placed> placed_;
  std::map<LogId, Slot> committed_;

  uint64_t taken_ = 0;
  uint64_t durable_ = 0;
  uint64_t reported_ = 0;
};

}  // namespace sherd
