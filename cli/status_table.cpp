#include <fmt/format.h>

#include <algorithm>

#include "cli/console.hpp"
#include "cli/status_byzantine.hpp"
#include "cli/status_partitioned.hpp"
#include "link/tls/certificates.hpp"
#include "protocol/quorums.hpp"

namespace sherd::cli {
namespace {

std::string disk_state(const NodeReport& node) {
  const bool full = node.counter("short_of_space") != 0;
  const uint64_t damaged = node.counter("slots_damaged");
  if (damaged == 0) return full ? "FULL" : "ok";
  return (full ? "FULL, " : "") + count_of(damaged, "damaged slot");
}

std::string latency_cell(const NodeReport& node, double share) {
  const std::optional<Duration> bound = node.latency(share);
  if (!bound) return "-";
  return *bound == Duration::max()
             ? "long"
             : fmt::format("<{:.{}f}ms", static_cast<double>(*bound / 1us) / 1000, *bound < 10ms ? 1 : 0);
}

std::string state_of(const NodeReport& node, const ClusterReport& report) {
  if (node.details && node.details->membership == Membership::awaited) return "joining";
  if (const Charter* own = node.charter(); own != nullptr && own->epoch() < report.cluster.epoch) return "outdated";
  const bool unheard =
      report.leader() != nullptr && node.details && !node.details->ready && !report.working().contains(node.member.id);
  return unheard ? "cut off" : std::string(name_of(node.status.value().role));
}

Row row_of(const NodeReport& node, const ClusterReport& report) {
  const std::string kind = kind_of(node.member, report);
  if (!node.status) return {node.member.name, kind, node.address.text(), "down: " + node.problem};
  const NodeStatus& status = *node.status;
  const std::optional<uint64_t> lag = report.lag_of(node);
  return {node.member.name,
          kind,
          node.address.text(),
          state_of(node, report),
          std::to_string(status.floor.value),
          std::to_string(status.committed.value),
          node.member.may_lead() ? std::to_string(status.applied.value) : "-",
          lag ? std::to_string(*lag) : "-",
          latency_cell(node, 0.5),
          latency_cell(node, 0.99),
          std::to_string(status.links.size()),
          disk_state(node),
          printable(status.port, limits::name_bytes),
          printable(status.version, limits::name_bytes)};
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
    for (const auto& [heading, name] : columns) row.push_back(std::to_string(node.counter(name)));
  }
  return rows.size() == 1 ? "" : align(rows) + "\n";
}

std::string partitioned_table(const PartitionedReport& log) {
  std::vector<Row> rows{{"PARTITIONED", "STATE", "EPOCH", "APPLIED", "LAG", "RECORDS", "LACKING", "DEALERS"}};
  for (const PartitionedReport::Voter& voter : log.voters) {
    const NodeReport& node = *voter.node;
    const auto cell = [&](std::string_view counter) { return voter.lag ? std::to_string(node.counter(counter)) : "-"; };
    const char* following = voter.is_behind() ? "behind" : "follower";
    rows.push_back({node.member.name, &node == log.leader ? "leader" : following,
                    voter.epoch != Epoch{} ? std::to_string(voter.epoch.value) : "-", cell("partitioned_applied"),
                    voter.lag ? std::to_string(*voter.lag) : "-", cell("partitioned_records"),
                    cell("partitioned_lacking"), std::to_string(node.counter("partitioned_dealers"))});
  }
  return align(rows) + "\n";
}

/// Empty while it sleeps.
std::string partitioned_section(const ClusterReport& report) {
  const std::optional<PartitionedReport> log = partitioned_log_in(report);
  if (!log) return {};
  std::string text = partitioned_table(*log);
  text += fmt::format("{} leads the partitioned log, in epoch {}{}.\n",
                      log->leader != nullptr ? log->leader->member.name : "No member", log->epoch.value,
                      log->records ? ", with " + count_of(*log->records, "record") : "");
  if (const std::string pending = describe_pending_move(report); !pending.empty()) text += pending + ".\n";
  for (const PartitionedReport::Voter& voter : log->voters) {
    if (voter.lacking != 0)
      text += fmt::format("{} lacks its shares of {}.\n", voter.node->member.name, count_of(voter.lacking, "record"));
  }
  return text + "\n";
}

/// Empty until a node has been asked to be a replica.
std::string crdt_section(const ClusterReport& report) {
  std::vector<Row> rows{{"CRDT", "UPDATES", "CELLS", "BYTES", "PEERS", "DEALERS"}};
  std::string warnings;
  for (const NodeReport& node : report.nodes) {
    if (!node.status || std::ranges::count(node.status->counters, "crdt_cells", &Counter::name) == 0) continue;
    Row& row = rows.emplace_back(Row{node.member.name});
    for (const char* name : {"crdt_updates", "crdt_cells", "crdt_bytes", "crdt_peers", "crdt_dealers"})
      row.push_back(std::to_string(node.counter(name)));
    if (node.counter("crdt_unsure") != 0) {
      warnings += fmt::format("{}'s CRDTs were damaged. It spends no rights until it has heard from every member.\n",
                              node.member.name);
    }
  }
  return rows.size() == 1 ? "" : align(rows) + "\n" + warnings + (warnings.empty() ? "" : "\n");
}

std::string warnings_on(const ClusterReport& report) {
  std::string text;
  for (const NodeReport& node : report.nodes) {
    if (!node.details || node.details->credentials.serial.empty()) continue;
    if (const std::optional<int64_t> days = days_to_expiry_if_near(node.details->credentials.expires_unix_seconds)) {
      text +=
          fmt::format("{}'s certificate {}. Run `sherd credentials rotate`.\n", node.member.name,
                      *days < 0 ? "has expired" : "expires within " + count_of(static_cast<size_t>(*days + 1), "day"));
    }
  }
  return text;
}

std::string margin_of(const ClusterReport& report, const NodeReport& leader) {
  const size_t failures = report.failures_left().value_or(0);
  if (failures == 0) return "It can take no more failures.";
  const NodeSet working = report.working();
  const auto may_lead = [&](const NodeReport& node) {
    return node.member.may_lead() && working.contains(node.member.id);
  };
  const auto leaders = static_cast<size_t>(std::ranges::count_if(report.nodes, may_lead));
  std::string exception;
  if (leaders <= failures)
    exception =
        leaders > 1 ? ", if one trusted node is left" : fmt::format(", but only {} can lead", leader.member.name);
  return fmt::format("It can take {} more failure{}{}.", failures, failures == 1 ? "" : "s", exception);
}

std::string verdict_on(const ClusterReport& report) {
  const std::string up = fmt::format("{} of {} up.", report.nodes_up(), count_of(report.nodes.size(), "node"));
  if (const NodeReport* leader = report.leader())
    return fmt::format("{} leads. {}\n{}", leader->member.name, up, margin_of(report, *leader));
  NodeSet alive;
  bool any_may_lead = false;
  for (const NodeReport& node : report.nodes) {
    if (!node.status) continue;
    if (node.status->leader.node == recovery_seat && !report.after_recovery()) {
      return fmt::format("{} follows a recovered node. Ask with the folder that `sherd recover` made. {}",
                         node.member.name, up);
    }
    if (report.is_fenced(node.member)) continue;
    alive.add(node.member.id);
    any_may_lead = any_may_lead || node.member.may_lead();
  }
  const Quorums quorums(report.cluster);
  std::string_view cause = "an election may be under way";
  if (!any_may_lead) cause = "no node that may lead is up";
  if (!quorums.is_q1(alive) || !quorums.is_q2(alive)) cause = "the voters that are up make no quorum";
  return fmt::format("No leader is serving: {}. {}", cause, up);
}

std::string byzantine_state_of(const NodeReport& node, const ClusterReport& report) {
  if (&node == report.leader()) return "primary";
  const std::optional<uint64_t> view = view_begun_on(node);
  if (!view) return "changing view";
  return report.leader() != nullptr && view == agreed_view(report) ? "backup" : "waiting";
}

std::string byzantine_table(const ClusterReport& report) {
  std::vector<Row> rows{{"NODE", "CONTROL", "STATE", "VIEW", "STABLE", "EXECUTED", "LAG", "RECORDS", "LACKING", "LOST",
                         "DEALERS", "LINKS", "DISK", "PORT", "DATAGRAMS", "VERSION"}};
  for (const NodeReport& node : report.nodes) {
    if (!node.status) {
      rows.push_back({node.member.name, node.address.text(), "down: " + node.problem});
      continue;
    }
    const auto cell = [&](std::string_view counter) { return std::to_string(node.counter(counter)); };
    const bool has_port = !node.status->port.empty();
    const std::optional<uint64_t> lag = report.lag_of(node);
    rows.push_back({node.member.name, node.address.text(), byzantine_state_of(node, report), cell("byzantine_view"),
                    std::to_string(node.status->floor.value), std::to_string(node.status->committed.value),
                    lag ? std::to_string(*lag) : "-", cell("byzantine_records"), cell("byzantine_lacking"),
                    cell("byzantine_lost"), cell("byzantine_dealers"), std::to_string(node.status->links.size()),
                    disk_state(node), has_port ? printable(node.status->port, limits::name_bytes) : "-",
                    has_port ? cell("datagram_peers") : "-", printable(node.status->version, limits::name_bytes)});
  }
  return align(rows) + "\n";
}

std::string charges_against(const Suspect& suspect, const ClusterReport& report) {
  constexpr size_t most_shown = 4;
  std::string text =
      fmt::format("{} is {} by {}{}:\n", report.name_of(suspect.node), suspect.caught ? "CAUGHT," : "accused",
                  fmt::join(names_of(suspect.accusers, report), ", "), suspect.caught ? "" : ", which proves nothing");
  for (const Suspect::Charge& charge : std::span(suspect.charges).first(std::min(suspect.charges.size(), most_shown))) {
    text += fmt::format("  {}, {} {}\n", name_of(charge.offence),
                        charge.witness.empty() ? "seen by" : fmt::format("as a dealer of {} has told", charge.witness),
                        fmt::join(names_of(charge.by, report), ", "));
  }
  if (suspect.charges.size() > most_shown)
    text += fmt::format("  and {} more, which --json lists\n", suspect.charges.size() - most_shown);
  return text;
}

std::string byzantine_warnings_on(const ClusterReport& report) {
  std::string text;
  for (const Suspect& suspect : suspects_in(report)) text += charges_against(suspect, report);
  for (const NodeReport& node : report.nodes) {
    if (node.status && !node.accusations) text += node.member.name + " has not said whom it accuses.\n";
    if (const uint64_t lost = node.counter("byzantine_lost"); lost != 0) {
      text += fmt::format("{} has lost its bare shares of {}, until they are written again.\n", node.member.name,
                          count_of(lost, "record"));
    }
  }
  return text;
}

std::string byzantine_verdict_on(const ClusterReport& report) {
  const std::string up = fmt::format("{} of {} up.", report.nodes_up(), count_of(report.nodes.size(), "node"));
  const std::optional<uint64_t> view = agreed_view(report);
  if (const NodeReport* primary = report.leader(); primary != nullptr && view) {
    const size_t faults = report.failures_left().value_or(0);
    return fmt::format("{} is the primary, in view {}. {}\nIt can take {} more fault{}.", primary->member.name, *view,
                       up, faults == 0 ? "no" : std::to_string(faults), faults == 1 ? "" : "s");
  }
  const size_t quorum = Quorums(report.cluster).q2_size();
  return fmt::format(
      "No primary is serving: {}. {}",
      report.nodes_up() < quorum ? fmt::format("that takes {} nodes", quorum) : "a view change may be under way", up);
}

}  // namespace

std::string format_table(const ClusterReport& report) {
  if (report.cluster.is_byzantine())
    return byzantine_table(report) + filter_table(report) + byzantine_warnings_on(report) + warnings_on(report) +
           byzantine_verdict_on(report);
  std::vector<Row> rows{{"NODE", "KIND", "CONTROL", "STATE", "FLOOR", "COMMITTED", "APPLIED", "LAG", "P50", "P99",
                         "LINKS", "DISK", "PORT", "VERSION"}};
  for (const NodeReport& node : report.nodes) rows.push_back(row_of(node, report));
  return align(rows) + "\n" + filter_table(report) + partitioned_section(report) + crdt_section(report) +
         warnings_on(report) + verdict_on(report);
}

}  // namespace sherd::cli
