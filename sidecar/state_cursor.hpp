// Copies the leader's state into changes, a step at a time, while clients go on writing to it.
//
// Each step reads the state as it is at that point of the log. Whatever stays untouched from the first step to the last
// is copied, however the tables move. Whatever is touched may be skipped, since that write is in the snapshot too.
#pragma once

#include <string>
#include <vector>

#include "sidecar/state/change.hpp"

namespace sherd::sidecar {

class StateCursor {
 public:
  /// Both must outlive it.
  StateCursor(Keyspace& keyspace, const Sessions& sessions) : keyspace_(keyspace), sessions_(sessions) {}

  /// Adds operations until the change holds `step` bytes or nothing is left. It may end up with about twice that.
  void copy(ChangeWriter& change, size_t step);
  bool started() const { return started_; }
  bool done() const { return started_ && outcomes_.empty() && keys_.empty() && scanned_; }
  /// An estimate, in the terms of Keyspace::memory_bytes().
  size_t bytes_left() const;

 private:
  void start(ChangeWriter& change);
  void copy_outcome(ChangeWriter& change, size_t step);
  void scan(ChangeWriter& change, size_t step);
  void copy_key(ChangeWriter& change, size_t step);
  /// Moves on, and back to an offset of zero after the last range.
  Range next_range(ByteView whole, size_t most);

  Keyspace& keyspace_;
  const Sessions& sessions_;
  bool started_ = false;
  /// Each is copied from the back: the outcomes that there were at the start, and the keys that the scan met
  /// and that did not fit its step.
  std::vector<std::pair<SessionNumber, Sequence>> outcomes_;
  std::vector<std::string> keys_;
  uint64_t place_ = 0;
  bool scanned_ = false;
  std::vector<const Item*> met_;
  /// The first shard that the scan has not entered.
  size_t next_shard_ = 0;
  /// How much of the outcome or value at the back has been copied.
  size_t offset_ = 0;
  size_t shard_bytes_left_ = 0;
};

}  // namespace sherd::sidecar
