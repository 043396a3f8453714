#include <fmt/core.h>

#include <algorithm>

#include "cli/console.hpp"
#include "cli/status.hpp"
#include "protocol/quorums.hpp"

namespace sherd::cli {
namespace {

/// The last cell of a row runs on freely.
using Row = std::vector<std::string>;

std::string kind_of(const Member& member, const ClusterReport& report) {
  if (!member.trusted) return "untrusted";
  if (report.after_recovery() && member.id != recovery_seat) return "replaced";
  if (member.store_only) return "store-only";
  return member.votes() ? "trusted" : "non-voting";
}

uint64_t counter(const NodeStatus& status, std::string_view name) {
  const auto found = std::ranges::find(status.counters, name, &Counter::name);
  return found == status.counters.end() ? 0 : found->value;
}

std::string disk_state(const NodeStatus& status) {
  const bool full = counter(status, "short_of_space") != 0;
  const uint64_t damaged = counter(status, "slots_damaged");
  if (damaged == 0) return full ? "FULL" : "ok";
  return (full ? "FULL, " : "") + count_of(damaged, "damaged slot");
}

Row row_of(const NodeReport& node, const ClusterReport& report) {
  const std::string kind = kind_of(node.member, report);
  if (!node.status) return {node.member.name, kind, node.address.text(), "down: " + node.problem};
  const NodeStatus& status = *node.status;
  return {node.member.name,
          kind,
          node.address.text(),
          std::string(name_of(status.role)),
          std::to_string(status.floor.value),
          std::to_string(status.committed.value),
          node.member.may_lead() ? std::to_string(status.applied.value) : "-",
          std::to_string(status.links.size()),
          disk_state(status),
          printable(status.port, limits::name_bytes),
          printable(status.version, limits::name_bytes)};
}

std::string align(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t column = 0; column + 1 < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t column = 0; column + 1 < row.size(); ++column)
      text += fmt::format("{:{}}  ", row[column], widths[column]);
    text += row.back() + "\n";
  }
  return text;
}

/// Empty if no node has an XDP program.
std::string filter_table(const ClusterReport& report) {
  constexpr std::array<std::pair<const char*, const char*>, 11> columns{{
      {"STEERED", "xdp_steered"},
      {"PASSED", "xdp_passed"},
      {"OTHER", "xdp_other"},
      {"IP-FRAGMENTS", "xdp_ip_fragments"},
      {"MALFORMED", "xdp_dropped_malformed"},
      {"UNKNOWN-LINK", "xdp_dropped_unknown_link"},
      {"FORGED", "xdp_dropped_forged"},
      {"REPLAYED", "xdp_dropped_replayed"},
      {"STALE", "xdp_dropped_stale"},
      {"FLOOD", "xdp_dropped_flood"},
      {"PRUNED", "xdp_pruned"},
  }};
  std::vector<Row> rows{{"XDP"}};
  for (const auto& [heading, name] : columns) rows.front().emplace_back(heading);
  const auto is_verdict = [](const Counter& each) { return each.name.starts_with("xdp_"); };
  for (const NodeReport& node : report.nodes) {
    if (!node.status || std::ranges::none_of(node.status->counters, is_verdict)) continue;
    Row& row = rows.emplace_back(Row{node.member.name});
    for (const auto& [heading, name] : columns) row.push_back(std::to_string(counter(*node.status, name)));
  }
  return rows.size() == 1 ? "" : align(rows) + "\n";
}

std::string verdict_on(const ClusterReport& report) {
  const std::string up = fmt::format("{} of {} up.", report.nodes_up(), count_of(report.nodes.size(), "node"));
  if (const NodeReport* leader = report.leader()) return fmt::format("{} leads. {}", leader->member.name, up);
  NodeSet alive;
  bool any_may_lead = false;
  for (const NodeReport& node : report.nodes) {
    if (!node.status) continue;
    if (node.status->leader.node == recovery_seat && !report.after_recovery()) {
      return fmt::format("{} follows a recovered node. Ask with the folder that `sherd recover` made. {}",
                         node.member.name, up);
    }
    if (report.after_recovery() && report.cluster.trusted().contains(node.member.id)) continue;
    alive.add(node.member.id);
    any_may_lead = any_may_lead || node.member.may_lead();
  }
  const Quorums quorums(report.cluster);
  std::string_view cause = "an election may be under way";
  if (!any_may_lead) cause = "no node that may lead is up";
  if (!quorums.is_q1(alive) || !quorums.is_q2(alive)) cause = "the voters that are up make no quorum";
  return fmt::format("No leader is serving: {}. {}", cause, up);
}

}  // namespace

std::string format_table(const ClusterReport& report) {
  std::vector<Row> rows{
      {"NODE", "KIND", "CONTROL", "STATE", "FLOOR", "COMMITTED", "APPLIED", "LINKS", "DISK", "PORT", "VERSION"}};
  for (const NodeReport& node : report.nodes) rows.push_back(row_of(node, report));
  return align(rows) + "\n" + filter_table(report) + verdict_on(report);
}

}  // namespace sherd::cli
