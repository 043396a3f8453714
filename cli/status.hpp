// `sherd status`: asks every member at once how it is, and shows the answers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "node/config/admin_config.hpp"
#include "protocol/control_messages.hpp"

namespace sherd::cli {

struct NodeReport {
  Member member;
  Address address;
  /// Nothing if the node is down...
  std::optional<NodeStatus> status;
  /// ...and then this says why.
  std::string problem;
};

struct ClusterReport {
  Cluster cluster;
  /// In member order, and then the recovered node if the description names one.
  std::vector<NodeReport> nodes;

  /// The trusted node that says it serves, or null. A deposed leader may not know it yet, so the highest ballot wins.
  const NodeReport* leader() const;
  size_t nodes_up() const;
  /// Whether this is the view from a recovered site, in which the trusted members no longer count.
  bool after_recovery() const { return !nodes.empty() && nodes.back().member.id == recovery_seat; }
  /// A member's name, or the number if it is no member's.
  std::string name_of(NodeId node) const;
};

/// Returns when all have answered or failed, and at the latest after `timeout`.
ClusterReport ask_cluster(const AdminConfig& admin, Duration timeout);

std::string_view name_of(Role role);
std::string format_table(const ClusterReport& report);
std::string format_json(const ClusterReport& report);
/// What scripts get when the cluster could not even be asked.
std::string format_json_failure(std::string_view error);

}  // namespace sherd::cli
