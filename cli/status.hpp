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
  Endpoint address;
  /// Nothing if the node is down...
  std::optional<NodeStatus> status;
  /// ...and then this says why.
  std::string problem;
  /// Nothing from the first release, either.
  std::optional<Details> details;
  /// Only from a Byzantine node, and not from every one that is up.
  std::optional<Accusations> accusations;

  /// Null unless it has said which it knows.
  const Charter* charter() const { return details && details->tidings.charter ? &*details->tidings.charter : nullptr; }
  uint64_t counter(std::string_view name) const;
  /// A bound on that share of its clients' requests. Nothing if there were none, and Duration::max() if there is no
  /// bound.
  std::optional<Duration> latency(double share) const;
};

struct ClusterReport {
  Cluster cluster;
  /// In member order, and then the recovered node if the description names one.
  std::vector<NodeReport> nodes;

  /// The trusted node that says it serves, or null. A deposed leader may not know it yet, so the highest ballot wins.
  /// In a Byzantine cluster it is the primary that 2f + 1 name, which need not have answered itself.
  const NodeReport* leader() const;
  /// Null if there is none of that name.
  const NodeReport* find(std::string_view name) const;
  /// The latest that any node knows, or null.
  const Charter* charter() const;
  std::vector<std::string> fences() const;
  size_t nodes_up() const;
  /// Whether this is the view from a recovered site.
  bool after_recovery() const { return !nodes.empty() && nodes.back().member.id == recovery_seat; }
  /// Whether a recovery has shut the member out, or is about to.
  bool is_fenced(const Member& member) const;
  /// The nodes that are up and can play their part: they have space, and the leader hears their votes.
  NodeSet working() const;
  /// How many more voters may fail. Nothing if there is no quorum.
  std::optional<size_t> failures_left() const;
  /// In slots, behind the leader. Nothing if that cannot be told.
  std::optional<uint64_t> lag_of(const NodeReport& node) const;
  /// A member's name, or the number if it is no member's.
  std::string name_of(NodeId node) const;
};

/// Waits until all have answered or failed, and at most `timeout`. If they tell of a later epoch, it asks that one's
/// members too, and reports on those.
ClusterReport ask_cluster(const AdminConfig& admin, Duration timeout);
/// Fills in the reports of exactly these nodes.
void ask_nodes(const AdminConfig& admin, std::vector<NodeReport>& nodes, Duration timeout);
/// What the configuration becomes in the epoch of the report.
AdminConfig brought_up_to_date(AdminConfig admin, const ClusterReport& report);

std::string_view name_of(Role role);
std::string kind_of(const Member& member, const ClusterReport& report);
std::string format_table(const ClusterReport& report);
enum class JsonLayout : bool { indented, one_line };
std::string format_json(const ClusterReport& report, JsonLayout layout = JsonLayout::indented);
/// What scripts get when the cluster could not even be asked.
std::string format_json_failure(std::string_view error);

/// Until a signal ends the process, or nobody reads. Latencies are those since the report before.
void watch_cluster(AdminConfig admin, Duration timeout, Duration interval, bool json);

}  // namespace sherd::cli
