// Reads the whole log at start, a little at a time, and decides where it ends. It changes nothing on disk.
//
// Only one batch is ever being written, and a crash leaves each of its sectors written or as it was. So past the last
// whole batch there can be only blank sectors, old ones, and pieces of the batch that was to come next. Anything else
// is damage, and damage is never taken for the end of the log.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "controlplane/log/batch.hpp"
#include "controlplane/log/root.hpp"
#include "controlplane/log/slot_index.hpp"

namespace sherd {

struct Recovered {
  LogIndex index;
  std::map<LogId, RecoveredLog> logs;
  /// The last whole batch. The log goes on from its end.
  BatchLink last;
  /// Segments that a crash left half prepared.
  std::vector<std::string> unlisted;
};

/// Throws Error on damage, naming the file and the offset.
Recovered recover(BlockDevice& device, const SectorChecksum& checksum, const Root& root);

}  // namespace sherd
