#include "cli/status_byzantine.hpp"

#include <algorithm>
#include <map>

#include "cli/console.hpp"

namespace sherd::cli {
namespace {

/// At least one of so many is correct.
size_t witnesses(const ClusterReport& report) { return report.cluster.threshold; }

const NodeReport& primary_of(uint64_t view, const ClusterReport& report) {
  return report.nodes.at(view % report.nodes.size());
}

}  // namespace

std::optional<uint64_t> view_begun_on(const NodeReport& node) {
  if (!node.status || node.status->leader.round == 0) return std::nullopt;
  return node.status->leader.round - 1;
}

std::optional<uint64_t> agreed_view(const ClusterReport& report) {
  std::map<uint64_t, size_t> counts;
  for (const NodeReport& node : report.nodes) {
    const std::optional<uint64_t> view = view_begun_on(node);
    // With f + 1, the liars and one node that has fallen behind could name a primary that was deposed.
    if (view && ++counts[*view] == 2 * witnesses(report) - 1) return view;
  }
  return std::nullopt;
}

size_t links_to(NodeId node, const ClusterReport& report) {
  return static_cast<size_t>(std::ranges::count_if(report.nodes, [&](const NodeReport& each) {
    return each.member.id != node && each.status && std::ranges::count(each.status->links, node) != 0;
  }));
}

const NodeReport* serving_primary(const ClusterReport& report) {
  const std::optional<uint64_t> view = agreed_view(report);
  if (!view) return nullptr;
  const NodeReport& primary = primary_of(*view, report);
  return primary.status || links_to(primary.member.id, report) >= witnesses(report) ? &primary : nullptr;
}

std::optional<uint64_t> slots_behind(const NodeReport& node, const ClusterReport& report) {
  std::vector<Slot> executed;
  for (const NodeReport& each : report.nodes) {
    if (each.status) executed.push_back(each.status->committed);
  }
  if (!node.status || executed.size() < witnesses(report)) return std::nullopt;
  std::ranges::sort(executed, std::greater());
  const Slot vouched = executed[witnesses(report) - 1];
  return vouched - std::min(vouched, node.status->committed);
}

NodeSet sound_nodes(const ClusterReport& report) {
  NodeSet sound;
  for (const NodeReport& node : report.nodes) {
    if (node.status && node.counter("short_of_space") == 0) sound.add(node.member.id);
  }
  for (const Suspect& suspect : suspects_in(report)) {
    if (suspect.caught) sound.remove(suspect.node);
  }
  return sound;
}

std::vector<Suspect> suspects_in(const ClusterReport& report) {
  std::map<Accusation, NodeSet> brought;
  for (const NodeReport& node : report.nodes) {
    if (!node.accusations) continue;
    for (const Accusation& each : node.accusations->all) {
      if (std::ranges::count(report.cluster.members, each.node, &Member::id) == 0) continue;
      brought[{each.node, each.offence, printable(each.witness, limits::name_bytes)}].add(node.member.id);
    }
  }
  std::vector<Suspect> suspects;
  for (const auto& [accusation, by] : brought) {
    if (suspects.empty() || suspects.back().node != accusation.node) suspects.push_back({accusation.node});
    for (const NodeId accuser : by) suspects.back().accusers.add(accuser);
    suspects.back().charges.push_back({accusation.offence, accusation.witness, by});
  }
  for (Suspect& suspect : suspects) {
    suspect.caught = suspect.accusers.size() >= witnesses(report);
    std::ranges::stable_sort(suspect.charges, std::greater(),
                             [](const Suspect::Charge& each) { return each.by.size(); });
  }
  return suspects;
}

std::string_view name_of(Offence offence) {
  switch (offence) {
    case Offence::equivocation:
      return "equivocation";
    case Offence::forgery:
      return "forgery";
    case Offence::wrong_share:
      return "wrong_share";
    case Offence::wrong_answer:
      return "wrong_answer";
    case Offence::false_help:
      return "false_help";
    case Offence::wrong_coin_share:
      return "wrong_coin_share";
    case Offence::wrong_state:
      return "wrong_state";
  }
  return "unknown";
}

std::vector<std::string> names_of(NodeSet nodes, const ClusterReport& report) {
  std::vector<std::string> names;
  for (const NodeId node : nodes) names.push_back(report.name_of(node));
  return names;
}

}  // namespace sherd::cli
