// Stores a journal in a log of the disk writer, and says how much of it is durable. The log's slots are this node's
// own: each turn's notes become a group of consecutive entries.
#pragma once

#include <deque>

#include "base/clock.hpp"
#include "protocol/journal.hpp"
#include "protocol/log_messages.hpp"

namespace sherd {

class Scribe {
 public:
  explicit Scribe(LogId log) : log_(log) {}

  /// Notes wait until it has a log. `last` is that log's last slot, and `bytes` its size since the floor.
  void attach(LogRings& rings, Slot last, size_t bytes, uint64_t progress);

  Journal& journal() { return journal_; }
  const Journal& journal() const { return journal_; }
  bool take_news();
  /// Writes a step of a checkpoint, once the log is `slack` longer than twice the state, or the writer needs one.
  bool compact(Journaled& writer, size_t slack, Instant now);
  /// With `now` at `never`, lazy notes go too.
  bool flush(Instant now);
  Instant deadline() const { return lazy_until_; }
  uint64_t progress() const { return progress_; }
  uint64_t checkpoints() const { return checkpoints_; }

 private:
  /// What is durable once the log has made that many writes.
  struct Milepost {
    uint64_t writes = 0;
    uint64_t mark = 0;
    Slot slot;
    size_t bytes = 0;
  };
  struct Floor {
    Slot slot;
    uint64_t after_mark = 0;
  };

  void cut_group();
  void commit();

  LogId log_;
  Journal journal_;
  LogRings* rings_ = nullptr;
  std::deque<LogRecord> waiting_;
  std::deque<Milepost> under_way_;
  uint64_t writes_ = 0;
  Slot last_;
  Slot durable_;
  Slot committed_;
  uint64_t progress_ = 0;
  Instant lazy_until_ = never;

  size_t bytes_ = 0;
  bool damaged_ = false;
  /// While a checkpoint is being written: the last slot before it.
  std::optional<Slot> checkpoint_;
  std::optional<Floor> floor_;
  uint64_t checkpoints_ = 0;
};

}  // namespace sherd
