// Copies the leader's state into changes, a step at a time, while clients go on writing to it.
//
// Each step reads the state as it is at that point of the log. Whatever stays untouched from the first step to the last
// is copied, however the tables move. Whatever is overwritten may be skipped, since that write is in the snapshot too.
// Extents come last, as they have to be read back first.
#pragma once

#include <string>
#include <vector>

#include "sidecar/state/change.hpp"

namespace sherd::sidecar {

class ExtentReader;

struct CopySource {
  State& state;
  /// The leader's, which run ahead of the log as its keyspace does.
  const Sessions& sessions;
  /// If null, the caller copies the extents' bytes.
  ExtentReader* extents = nullptr;
};

class StateCursor {
 public:
  /// Any earlier cursor of this state is of no more use.
  explicit StateCursor(const CopySource& source);
  StateCursor(const StateCursor&) = delete;
  StateCursor& operator=(const StateCursor&) = delete;
  ~StateCursor();

  /// Adds operations until the change holds `step` bytes, nothing is left, or it stalls. It may end up with about
  /// twice that, or with one large element or extent more.
  void copy(ChangeWriter& change, size_t step);
  bool started() const { return started_; }
  /// The last step ended for want of an extent.
  bool stalled() const { return stalled_; }
  bool done() const { return started_ && outcomes_.empty() && keys_.empty() && scanned() && !next_extent(); }
  /// An estimate, in the terms of State::live_bytes().
  size_t bytes_left() const;

 private:
  bool scanned() const { return database_ == database_count; }
  void start(ChangeWriter& change);
  void copy_outcome(ChangeWriter& change, size_t step);
  void scan(ChangeWriter& change, size_t step);
  void copy_key(ChangeWriter& change, size_t step);
  /// Each returns true once all is copied.
  bool copy_string(ChangeWriter& change, size_t step, DatabaseId database, const Item& item);
  bool copy_elements(ChangeWriter& change, size_t step, DatabaseId database, const Item& item);
  std::optional<Element> next_extent() const;
  void copy_extent(ChangeWriter& change);
  /// Moves on, and back to an offset of zero after the last range.
  Range next_range(ByteView whole, size_t most);

  Keyspace& keyspace_;
  CopySource source_;
  uint64_t number_;
  bool started_ = false;
  bool stalled_ = false;
  /// Copied from the back: the outcomes that there were at the start.
  std::vector<std::pair<SessionNumber, Sequence>> outcomes_;
  /// The keys that the scan met and that did not fit its step, and those to which collections have moved.
  std::vector<KeyName> keys_;
  /// The one of those that is being copied.
  size_t current_ = 0;
  DatabaseId database_ = 0;
  uint64_t place_ = 0;
  bool at_end_ = false;
  std::vector<const Item*> met_;
  /// How much of the current outcome or string has been copied.
  size_t offset_ = 0;
  /// Those that came later than the start are in the snapshot already.
  ExtentId next_extent_ = 1;
  ExtentId last_extent_ = 0;
  ExtentId asked_for_ = 0;
  /// Of the database that is being scanned, and then of the extents.
  size_t copied_bytes_ = 0;
};

}  // namespace sherd::sidecar
