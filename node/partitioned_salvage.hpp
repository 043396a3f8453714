// Rebuilds the partitioned keyspace offline, from data folders alone. It settles the open slots by the rules that a new
// leader uses, writes to no folder, and holds each folder's shares in memory.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "client/dealer/export.hpp"
#include "controlplane/log/block_device.hpp"

namespace sherd {

struct SalvagedPartition {
  /// Every tenant's, as they were after `reached`, in the order of their keys. Each body is intact.
  std::vector<dealer::Exported> records;
  /// How many more each tenant had then, of which these folders hold too few shares.
  std::map<partition::TenantId, size_t> lost;
  /// The names of the tenants whose key is among the records, sorted.
  std::vector<std::string> tenants;
  Epoch epoch;
  Slot reached;
  /// Every acknowledged write is in that state, provided that each folder is as its node last left it. So may be
  /// writes that were still under way.
  bool complete = false;
  /// Unless it is complete, why not.
  std::string shortfall;

  /// The voters whose folders could be read.
  std::vector<std::string> voters;
  /// About folders that were of no use, or of less than they should be.
  std::vector<std::string> warnings;
};

/// Whether any of the folders has taken part in the partitioned log.
bool holds_partitioned_log(std::span<BlockDevice* const> folders);

/// It reads the latest era that any folder knows to have begun, or failing that an earlier one. With a Q1 of sound
/// folders the result is complete. With fewer it is the most advanced state that one of them has. Throws Error if fewer
/// than t voters' folders can be read, if they do not belong together, or if none has a whole state.
SalvagedPartition salvage_partitioned(std::span<BlockDevice* const> folders);

}  // namespace sherd
