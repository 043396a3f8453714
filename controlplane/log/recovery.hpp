// Reads the whole log at start, decides where it ends, and names what is damaged. It changes nothing on disk.
//
// Only one batch is ever being written, and a crash leaves each of its sectors written or as it was. So only the very
// last batch can be torn, and only if one of its sectors is still blank or old. Anything else that is not whole is
// damage, and damage is never taken for the end of the log.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "controlplane/log/root.hpp"
#include "controlplane/log/slot_index.hpp"

namespace sherd {

struct Recovered {
  LogIndex index;
  std::map<LogId, RecoveredLog> logs;
  /// The last batch. The log goes on from its end.
  Summary last;
  uint64_t progress = 0;
  /// Blocks past the end that hold damage or pieces of a torn batch. They must be zeroed before the log goes on.
  std::vector<LogPosition> stray_blocks;
  /// Segments that a crash left half prepared.
  std::vector<std::string> unlisted;
  /// Segments that compaction has freed.
  std::vector<FileInfo> freed;
  /// Whether every entry ever written is held, named as damaged, or compacted.
  bool accounted_for = true;
};

/// Throws Error, naming the file and the offset, if something is lost and it cannot be said what.
Recovered recover(BlockDevice& device, const SectorChecksum& checksum, const Root& root);

/// Goes on past such a loss. `root` is null if both copies are lost.
Recovered recover_what_is_left(BlockDevice& device, const SectorChecksum& checksum, const Root* root);

}  // namespace sherd
