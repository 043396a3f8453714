#include "node/config/cluster_description.hpp"

#include <fmt/core.h>

#include "protocol/layout/plan.hpp"

namespace sherd {
namespace {

using config::Section;
using Kind = LayoutFault::Kind;

QuorumRule read_quorum_rule(const Section& section) {
  QuorumRule rule{.kind = section.choice("quorums", config::quorum_kinds, QuorumKind::majority)};
  const auto size_for = [&](QuorumKind kind, std::string_view key) -> uint8_t {
    if (rule.kind == kind) return section.number<uint8_t>(key, 1, limits::voters);
    if (!section.has(key)) return 0;
    section.refuse(key, fmt::format("this key needs quorums = \"{}\"", spell(config::quorum_kinds, kind)));
  };
  rule.q1 = size_for(QuorumKind::flexible, "q1");
  rule.q2 = size_for(QuorumKind::flexible, "q2");
  rule.columns = size_for(QuorumKind::grid, "columns");
  return rule;
}

Member read_member(const Section& section) {
  return {.id = NodeId(section.number<uint16_t>("id", 1, limits::highest_node_id)),
          .name = section.text("name"),
          .trusted = section.flag("trusted", false),
          .x = section.number<uint8_t>("x", 0, UINT8_MAX),
          .store_only = section.flag("store_only", false),
          .provider = section.has("provider") ? section.text("provider") : "",
          .folder = section.identifier("folder")};
}

std::string_view key_at_fault(Kind kind) {
  switch (kind) {
    case Kind::name:
      return "name";
    case Kind::id:
      return "id";
    case Kind::coordinate:
      return "x";
    case Kind::trust:
      return "trusted";
    case Kind::store_only:
      return "store_only";
    case Kind::provider:
      return "provider";
    case Kind::threshold:
    case Kind::plaintext:
      return "threshold";
    case Kind::grid_shape:
      return "columns";
    case Kind::quorum_size:
    case Kind::intersection:
      return "quorums";
    case Kind::site_loss:
      return "accept_site_loss";
    case Kind::size:
    case Kind::no_leader:
      break;
  }
  return "";
}

void check_layout(const ClusterDescription& description, const Section& cluster, const std::vector<Section>& members) {
  const std::optional<LayoutFault> fault = find_layout_fault(description.cluster, description.site_loss);
  if (!fault) return;
  if (fault->member) members[*fault->member].refuse(key_at_fault(fault->kind), fault->reason);
  if (description.cluster.is_byzantine()) cluster.refuse(key_at_fault(fault->kind), fault->reason);
  const LayoutPlan nearest = nearest_safe_plan(plan_of(description.cluster, description.site_loss));
  cluster.refuse(key_at_fault(fault->kind),
                 fmt::format("{}. The nearest safe layout is `sherd init DIR {}`", fault->reason, flags_for(nearest)));
}

void refuse_crash_rules(const ClusterDescription& description, const Section& rules) {
  if (description.cluster.epoch != Epoch(1)) rules.refuse("epoch", "a Byzantine cluster stays in epoch 1");
  if (description.cluster.scheme != SchemePolicy::shamir)
    rules.refuse("scheme", "a Byzantine cluster has no other scheme than \"shamir\". Remove this key");
  if (description.site_loss == SiteLoss::accepted)
    rules.refuse("accept_site_loss", "a Byzantine cluster has no trusted site. Remove this key");
}

std::string format_member(const Member& member, const Endpoint& control) {
  std::string text =
      fmt::format("\n[[member]]\nname = {}\ncontrol = \"{}\"\n", config::quote(member.name), control.text());
  if (member.trusted) text += "trusted = true\n";
  if (member.store_only) text += "store_only = true\n";
  if (!member.provider.empty()) text += fmt::format("provider = {}\n", config::quote(member.provider));
  return text + fmt::format("id = {}\nx = {}\nfolder = \"{}\"\n", member.id.value, member.x, to_hex(member.folder));
}

}  // namespace

ClusterDescription describe(const Charter& charter, const ClusterDescription& known) {
  ClusterDescription description{charter.cluster,
                                 charter.accepts_site_loss ? SiteLoss::accepted : SiteLoss::must_survive};
  for (const Member& member : charter.cluster.members) {
    const auto listed = std::ranges::find(known.cluster.members, member.folder, &Member::folder);
    description.control_addresses[member.id] = listed != known.cluster.members.end()
                                                   ? known.control_addresses.at(listed->id)
                                                   : charter.posting(member.id).control;
  }
  return description;
}

Authority authority_of(const Member& member) {
  if (member.id == recovery_seat) return Authority::recovered_node;
  return member.trusted ? Authority::trusted_node : Authority::untrusted_node;
}

bool certifies(const Identity& holder, const Member& member) {
  return holder.authority == authority_of(member) &&
         (member.id == recovery_seat ||
          (holder.name == member.name && holder.folder.value_or(member.folder) == member.folder));
}

std::vector<config::TableSchema> with_cluster_tables(std::vector<config::TableSchema> own) {
  own.push_back(
      {"cluster", {"id", "epoch", "threshold", "scheme", "quorums", "q1", "q2", "columns", "accept_site_loss"}});
  own.push_back({"member", {"name", "control", "trusted", "store_only", "provider", "id", "x", "folder"}, true});
  return own;
}

ClusterDescription read_cluster_description(const config::Document& document) {
  const Section section = document.section("cluster");
  ClusterDescription description;
  Cluster& cluster = description.cluster;
  cluster.id = section.identifier("id");
  cluster.epoch = Epoch(section.number("epoch", 1, UINT32_MAX, cluster.epoch.value));
  cluster.threshold = section.number<uint8_t>("threshold", 1, limits::voters);

  const std::vector<Section> members = document.sections("member");
  if (members.empty()) section.refuse("", "the file lists no [[member]]");
  for (const Section& member : members) cluster.members.push_back(read_member(member));
  complete_description(description, section, members);
  return description;
}

void complete_description(ClusterDescription& description, const Section& rules, const std::vector<Section>& members) {
  Cluster& cluster = description.cluster;
  cluster.scheme = rules.choice("scheme", config::schemes, cluster.scheme);
  cluster.quorums = read_quorum_rule(rules);
  description.site_loss = rules.flag("accept_site_loss", false) ? SiteLoss::accepted : SiteLoss::must_survive;
  if (cluster.is_byzantine()) refuse_crash_rules(description, rules);
  check_layout(description, rules, members);

  for (size_t index = 0; index < members.size(); ++index) {
    const Endpoint address = members[index].endpoint("control");
    for (const auto& [other, taken] : description.control_addresses) {
      if (taken != address) continue;
      members[index].refuse("control",
                            fmt::format("{} is also {}'s address", taken.text(), cluster.member(other).name));
    }
    description.control_addresses[cluster.members[index].id] = address;
  }
}

std::string format_cluster_description(const ClusterDescription& description) {
  const Cluster& cluster = description.cluster;
  const QuorumRule& rule = cluster.quorums;
  std::string text =
      cluster.is_byzantine()
          ? "# Edit only the control addresses.\n"
          : "# The cluster in one epoch. Edit only the control addresses. Later epochs are learned from the members.\n";
  text += fmt::format("[cluster]\nid = \"{}\"\nepoch = {}\nthreshold = {}\nscheme = \"{}\"\nquorums = \"{}\"\n",
                      to_hex(cluster.id), cluster.epoch.value, cluster.threshold,
                      spell(config::schemes, cluster.scheme), spell(config::quorum_kinds, rule.kind));
  if (rule.kind == QuorumKind::flexible) text += fmt::format("q1 = {}\nq2 = {}\n", rule.q1, rule.q2);
  if (rule.kind == QuorumKind::grid) text += fmt::format("columns = {}\n", rule.columns);
  if (description.site_loss == SiteLoss::accepted) text += "accept_site_loss = true\n";
  for (const Member& member : cluster.members)
    text += format_member(member, description.control_addresses.at(member.id));
  return text;
}

}  // namespace sherd
