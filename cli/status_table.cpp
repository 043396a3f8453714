#include <fmt/core.h>

#include <algorithm>

#include "cli/console.hpp"
#include "cli/status.hpp"
#include "protocol/quorums.hpp"

namespace sherd::cli {
namespace {

/// The last cell of a row runs on freely.
using Row = std::vector<std::string>;

/// A node's own words must not steer the terminal.
std::string printable(std::string text) {
  text.resize(std::min(text.size(), limits::name_bytes));
  std::ranges::replace_if(text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return text;
}

std::string kind_of(const Member& member) {
  if (!member.trusted) return "untrusted";
  if (member.store_only) return "store-only";
  return member.votes() ? "trusted" : "non-voting";
}

Row row_of(const NodeReport& node) {
  if (!node.status) return {node.member.name, kind_of(node.member), node.address.text(), "down: " + node.problem};
  const NodeStatus& status = *node.status;
  return {node.member.name,
          kind_of(node.member),
          node.address.text(),
          std::string(name_of(status.role)),
          std::to_string(status.committed.value),
          node.member.may_lead() ? std::to_string(status.applied.value) : "-",
          std::to_string(status.links.size()),
          printable(status.port),
          printable(status.version)};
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

std::string verdict_on(const ClusterReport& report) {
  const std::string up = fmt::format("{} of {} up.", report.nodes_up(), count_of(report.nodes.size(), "node"));
  if (const NodeReport* leader = report.leader()) return fmt::format("{} leads. {}", leader->member.name, up);
  NodeSet alive;
  bool any_may_lead = false;
  for (const NodeReport& node : report.nodes) {
    if (!node.status) continue;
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
  std::vector<Row> rows{{"NODE", "KIND", "CONTROL", "STATE", "COMMITTED", "APPLIED", "LINKS", "PORT", "VERSION"}};
  for (const NodeReport& node : report.nodes) rows.push_back(row_of(node));
  return align(rows) + "\n" + verdict_on(report);
}

}  // namespace sherd::cli
