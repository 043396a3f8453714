// The second half of recovery: works out each log's state from the root's facts and the records, in written order.
#pragma once

#include <map>

#include "controlplane/log/slot_index.hpp"

namespace sherd {

class Replay {
 public:
  Replay(const std::map<LogId, LogFacts>& facts, LogIndex& index, std::map<LogId, RecoveredLog>& logs);

  void take_entry(LogId log, StoredEntry entry, RecordLocation location);
  void take_damaged(LogId log, const EntryId& id);
  /// If the commit covers a slot that has no entry, it changes nothing and returns that slot.
  std::optional<Slot> take_commit(LogId log, const Milestone& committed);
  /// Records are missing here. They may have replaced earlier ones, so no later commit says which entry is chosen.
  void take_loss() { lost_ = true; }
  void finish();

 private:
  struct Open {
    StoredEntry entry;
    bool damaged = false;
  };

  void hold(LogId log, Open open);

  LogIndex& index_;
  std::map<LogId, RecoveredLog>& logs_;
  /// Headers are kept only until a commit covers them, which bounds the memory that recovery needs.
  std::map<LogId, std::map<Slot, Open>> open_;
  /// The highest commit ahead of any loss, even if it is below the floor.
  std::map<LogId, Slot> vouched_;
  bool lost_ = false;
};

}  // namespace sherd
