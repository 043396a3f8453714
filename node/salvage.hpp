// Rebuilds the sealed keyspace offline, from data folders alone. It judges each slot by the rules that a new leader
// uses, writes to no folder, and holds no more in memory than the state and one page of each.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "controlplane/log/block_device.hpp"
#include "protocol/charter.hpp"
#include "sidecar/state/state.hpp"

namespace sherd {

struct Salvaged {
  /// The whole state as it was after `reached`, never a part of one.
  sidecar::State state{0};
  Slot reached;
  /// Reads one of the state's extents from the folders, which must still be there. Throws Error if it cannot.
  std::function<Bytes(const sidecar::ExtentPlace&)> read_extent;
  /// Every acknowledged write is in it, provided that each folder is as its node last left it. So may be writes that
  /// were still under way.
  bool complete = false;

  /// The highest slot that any folder knows to be committed.
  Slot known_committed;
  /// The voters whose folders could be read.
  std::vector<std::string> voters;
  /// Unless it is complete, why not.
  std::string shortfall;
  /// The epoch that follows, if the log ends with its activation.
  std::optional<Charter> next;
  /// About folders that were of no use, or of less than they should be.
  std::vector<std::string> warnings;
};

/// It reads the latest epoch that any folder knows to have begun, or failing that an earlier one.
/// With a Q1 of sound folders the result is complete. With fewer it is the longest committed prefix that reconstructs.
/// Throws Error if fewer than t voters' folders can be read, if they do not belong together, or if no state
/// reconstructs.
Salvaged salvage(std::span<BlockDevice* const> folders);

}  // namespace sherd
