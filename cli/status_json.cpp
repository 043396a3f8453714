#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/status_byzantine.hpp"
#include "cli/status_partitioned.hpp"
#include "protocol/quorums.hpp"

namespace sherd::cli {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const auto& value) { return value ? Json(*value) : Json(); }

Json json_of(const Ballot& ballot, const ClusterReport& report) {
  if (ballot == Ballot{}) return nullptr;
  // As text, because many readers of JSON round integers above 2^53.
  return {{"round", ballot.round},
          {"node", report.name_of(ballot.node)},
          {"incarnation", fmt::format("{:016x}", ballot.incarnation)}};
}

/// Any node can say that it leads.
Role role_by_consent(const NodeReport& node, const ClusterReport& report) {
  if (&node == report.leader()) return Role::leader;
  return view_begun_on(node) ? Role::follower : Role::candidate;
}

Json json_of(const NodeReport& node, const ClusterReport& report) {
  const Member& member = node.member;
  Json json{{"name", member.name},
            {"trusted", member.trusted},
            {"voter", member.votes()},
            {"up", node.status.has_value()},
            {"store_only", member.store_only},
            {"provider", member.provider.empty() ? Json() : Json(member.provider)},
            {"control", node.address.text()}};
  if (!node.status) {
    json["error"] = node.problem;
    return json;
  }
  const NodeStatus& status = *node.status;
  json["version"] = status.version;
  json["role"] = name_of(report.cluster.is_byzantine() ? role_by_consent(node, report) : status.role);
  json["leader"] = json_of(status.leader, report);
  json["promised"] = json_of(status.promised, report);
  json["committed"] = status.committed.value;
  json["floor"] = status.floor.value;
  json["applied"] = status.applied.value;
  json["port"] = status.port;
  json["links"] = Json::array();
  for (const NodeId peer : status.links) json["links"].push_back(report.name_of(peer));
  json["counters"] = Json::object();
  for (const Counter& counter : status.counters) json["counters"][counter.name] = counter.value;
  json["lag"] = or_null(report.lag_of(node));
  if (!node.details) return json;
  json["epoch"] = node.charter() != nullptr ? Json(node.charter()->epoch().value) : Json();
  json["ready"] = node.details->ready;
  json["holds_earlier_shares"] = !node.details->tidings.erased;
  json["certificate_expires"] = node.details->credentials.expires_unix_seconds;
  for (const auto& [name, share] : {std::pair("p50", 0.5), std::pair("p99", 0.99)}) {
    const std::optional<Duration> bound = node.latency(share);
    json["latency_bound_us"][name] = bound ? Json(*bound / 1us) : Json();
  }
  return json;
}

Json layout_of(const ClusterReport& report) {
  const Cluster& cluster = report.cluster;
  const Quorums quorums(cluster);
  NodeSet unfenced;
  for (const Member& member : cluster.members) {
    if (!report.is_fenced(member)) unfenced.add(member.id);
  }
  return {{"id", to_hex(cluster.id)},
          {"epoch", cluster.epoch.value},
          {"threshold", cluster.threshold},
          {"scheme", spell(config::schemes, cluster.scheme)},
          {"quorums", spell(config::quorum_kinds, cluster.quorums.kind)},
          {"q1", quorums.q1_size()},
          {"q2", quorums.q2_size()},
          {"failures_survived", failures_left(cluster, unfenced).value_or(0)},
          {"failures_left", or_null(report.failures_left())},
          {"survives_site_loss", survives_site_loss(cluster)}};
}

Json partitioned_log_of(const ClusterReport& report) {
  const std::optional<PartitionedReport> log = partitioned_log_in(report);
  if (!log) return nullptr;
  Json voters = Json::array();
  for (const PartitionedReport::Voter& voter : log->voters) {
    voters.push_back({{"name", voter.node->member.name},
                      {"epoch", voter.epoch != Epoch{} ? Json(voter.epoch.value) : Json()},
                      {"lag", or_null(voter.lag)},
                      {"behind", voter.is_behind()},
                      {"lacking", voter.lacking}});
  }
  return {{"leader", log->leader != nullptr ? Json(log->leader->member.name) : Json()},
          {"epoch", log->epoch.value},
          {"records", or_null(log->records)},
          {"voters", voters}};
}

Json json_of(const Suspect& suspect, const ClusterReport& report) {
  Json charges = Json::array();
  for (const Suspect::Charge& charge : suspect.charges) {
    charges.push_back({{"offence", name_of(charge.offence)},
                       {"witness", charge.witness.empty() ? Json() : Json(charge.witness)},
                       {"by", names_of(charge.by, report)}});
  }
  return {{"name", report.name_of(suspect.node)}, {"by", names_of(suspect.accusers, report)}, {"charges", charges}};
}

Json byzantine_store_of(const ClusterReport& report) {
  if (!report.cluster.is_byzantine()) return nullptr;
  Json store{{"faults", report.cluster.threshold - 1},
             {"view", or_null(agreed_view(report))},
             {"caught", Json::array()},
             {"accused", Json::array()}};
  for (const Suspect& suspect : suspects_in(report))
    store[suspect.caught ? "caught" : "accused"].push_back(json_of(suspect, report));
  return store;
}

/// What a node or a path holds need not be UTF-8.
std::string text_of(const Json& json, JsonLayout layout = JsonLayout::indented) {
  return json.dump(layout == JsonLayout::indented ? 2 : -1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace

std::string format_json(const ClusterReport& report, JsonLayout layout) {
  const NodeReport* leader = report.leader();
  Json nodes = Json::array();
  for (const NodeReport& node : report.nodes) nodes.push_back(json_of(node, report));
  return text_of({{"leader", leader != nullptr ? Json(leader->member.name) : Json()},
                  {"cluster", layout_of(report)},
                  {"partitioned", partitioned_log_of(report)},
                  {"byzantine", byzantine_store_of(report)},
                  {"nodes", nodes}},
                 layout);
}

std::string format_json_failure(std::string_view error) {
  return text_of({{"leader", nullptr}, {"nodes", Json::array()}, {"error", error}});
}

}  // namespace sherd::cli
