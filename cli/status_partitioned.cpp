#include "cli/status_partitioned.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace sherd::cli {
namespace {

/// Nodes are not asked at the same instant.
constexpr uint64_t usual_lag = 256;

Epoch epoch_of(const NodeReport& node) { return Epoch(static_cast<uint32_t>(node.counter("partitioned_epoch"))); }

uint64_t applied_by(const NodeReport& node) { return node.counter("partitioned_applied"); }

bool votes_in(const NodeReport& node, Epoch epoch) {
  return node.status && epoch_of(node) == epoch &&
         std::ranges::count(node.status->counters, "partitioned_applied", &Counter::name) != 0;
}

}  // namespace

bool PartitionedReport::Voter::is_behind() const {
  return !lag || *lag > usual_lag || (*lag != 0 && applied_by(*node) == 0);
}

std::optional<PartitionedReport> partitioned_log_in(const ClusterReport& report) {
  if (report.cluster.is_byzantine()) return std::nullopt;
  PartitionedReport log;
  for (const NodeReport& node : report.nodes) log.epoch = std::max(log.epoch, epoch_of(node));
  if (log.epoch == Epoch{}) return std::nullopt;

  uint64_t furthest = 0;
  for (const NodeReport& node : report.nodes) {
    if (!votes_in(node, log.epoch)) continue;
    if (applied_by(node) >= furthest) log.records = node.counter("partitioned_records");
    furthest = std::max(furthest, applied_by(node));
    // A deposed leader may not know it yet.
    if (node.counter("partitioned_leading") != 0 &&
        (log.leader == nullptr || applied_by(node) > applied_by(*log.leader)))
      log.leader = &node;
  }
  for (const NodeReport& node : report.nodes) {
    if (!node.status || !node.member.votes() || report.is_fenced(node.member)) continue;
    log.voters.push_back({&node, epoch_of(node),
                          votes_in(node, log.epoch) ? std::optional(furthest - applied_by(node)) : std::nullopt,
                          node.counter("partitioned_lacking")});
  }
  return log;
}

std::string describe_pending_move(const ClusterReport& report) {
  const std::optional<PartitionedReport> log = partitioned_log_in(report);
  if (!log || log->epoch >= report.cluster.epoch) return {};
  return fmt::format(
      "The partitioned log is still in epoch {0}. It follows to epoch {1} once the voters of both have a quorum, so "
      "keep "
      "those of epoch {0} running, former members too, until `sherd status` shows that it has",
      log->epoch.value, report.cluster.epoch.value);
}

}  // namespace sherd::cli
