// Reads a stopped node's log, for salvage. It never writes, and it goes on where a node would refuse to start.
#pragma once

#include <memory>

#include "controlplane/log/data_folder.hpp"
#include "protocol/log_messages.hpp"

namespace sherd {

class LogReader {
 public:
  /// Reads the whole log, and blocks while it does. Throws Error if the folder cannot say whose it is.
  explicit LogReader(BlockDevice& device);
  ~LogReader();

  const FolderIdentity& identity() const;
  /// Empty if the log was never written to.
  const RecoveredLog& recovered(LogId log);
  /// The page that a node would give, except that it passes over any number of empty slots at its start. Blocks.
  Page read(LogId log, Slot first, Slot last);

  /// False if the folder is condemned, or so damaged that it cannot say what it lost. Its entries are still served,
  /// and those marked chosen are, but its silence about a slot means nothing.
  bool trustworthy() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sherd
