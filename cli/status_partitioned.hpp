// What the members' counters say of the partitioned log. Asking for them does not wake it.
#pragma once

#include "cli/status.hpp"

namespace sherd::cli {

/// It refers to the report that it was made from.
struct PartitionedReport {
  struct Voter {
    const NodeReport* node = nullptr;
    /// Zero if it has recorded none.
    Epoch epoch;
    /// In slots, behind the one that is furthest. Nothing unless it votes in the log's epoch.
    std::optional<uint64_t> lag;
    /// Records of which it has no share.
    uint64_t lacking = 0;

    /// By more than a busy log accounts for.
    bool is_behind() const;
  };

  /// The latest that any member has recorded. It may be before the cluster's.
  Epoch epoch;
  /// Null unless a member serves.
  const NodeReport* leader = nullptr;
  /// With one for each tenant's key. Nothing if no voter of that epoch answers.
  std::optional<uint64_t> records;
  /// The members that vote and are up.
  std::vector<Voter> voters;
};

/// Nothing if it sleeps on every member that answered.
std::optional<PartitionedReport> partitioned_log_in(const ClusterReport& report);

/// A sentence for the operator while the log has yet to follow the cluster to its epoch. Otherwise empty.
std::string describe_pending_move(const ClusterReport& report);

}  // namespace sherd::cli
