// Stands in for a node's log: whatever it is handed is durable at once. It counts the entries, and keeps a few, evenly
// spread over however many there turn out to be. Logs that were given the same slots keep the same ones.
#pragma once

#include <map>

#include "cli/line_rate/notes.hpp"
#include "protocol/log_messages.hpp"

namespace sherd::line_rate {

class DisklessLog {
 public:
  static constexpr size_t most_samples = 16;

  explicit DisklessLog(LogRings& rings) : rings_(rings) {}

  /// True if there was anything to do.
  bool poll();

  const Holding& holding() const { return holding_; }
  const std::map<Slot, StoredEntry>& samples() const { return samples_; }

 private:
  void take(StoredEntry entry);

  LogRings& rings_;
  uint64_t writes_ = 0;
  uint64_t reported_writes_ = 0;
  Holding holding_;
  /// Every slot that is a multiple of the spacing.
  std::map<Slot, StoredEntry> samples_;
  uint64_t spacing_ = 1;
};

}  // namespace sherd::line_rate
