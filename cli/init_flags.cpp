#include "cli/init_flags.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "cli/cluster_folder.hpp"
#include "node/config/council_files.hpp"
#include "protocol/quorums.hpp"

namespace sherd::cli {

QuorumRule quorum_rule_from(const InitFlags& flags, size_t voters, unsigned threshold) {
  if (flags.grid_columns) return {.kind = QuorumKind::grid, .columns = *flags.grid_columns};
  if (!flags.q1 && !flags.q2) return {};
  const int other = static_cast<int>(voters + threshold) - (flags.q1 ? *flags.q1 : *flags.q2);
  const auto partner = static_cast<uint8_t>(std::max(1, std::min({other, static_cast<int>(voters), UINT8_MAX})));
  return {.kind = QuorumKind::flexible, .q1 = flags.q1.value_or(partner), .q2 = flags.q2.value_or(partner)};
}

LayoutPlan safe_plan_from(const InitFlags& flags) {
  LayoutPlan plan;
  plan.trusted = flags.trusted.value_or(plan.trusted);
  plan.untrusted = flags.untrusted.value_or(plan.untrusted);
  plan.threshold = flags.threshold.value_or(plan.threshold);
  plan.quorums = quorum_rule_from(flags, plan.trusted + plan.untrusted, plan.threshold);
  plan.store_only = {flags.store_only.begin(), flags.store_only.end()};
  plan.site_loss = flags.accept_site_loss ? SiteLoss::accepted : SiteLoss::must_survive;

  const Cluster cluster = cluster_from(plan);
  if (const std::optional<LayoutFault> fault = find_layout_fault(cluster, plan.site_loss)) {
    const bool may_accept = fault->kind == LayoutFault::Kind::site_loss;
    throw Error(
        "this layout is refused: {}.\nThe nearest safe layout is: {}{}", fault->reason,
        flags_for(nearest_safe_plan(plan)),
        may_accept ? "\nTo keep this one, and risk acknowledged writes with the site, add --accept-site-loss" : "");
  }
  for (const std::string& name : plan.store_only) {
    if (const Member* member = cluster.find(name); member == nullptr || !member->trusted) {
      throw Error("--store-only {}: that is not a trusted node. They are t1 to t{}", name, plan.trusted);
    }
  }
  return plan;
}

uint16_t base_port_of(const NodeConfig& node) {
  const int port = node.control_listen.port - static_cast<int>(Band::control) - (node.self.value - 1);
  if (port < 1) throw Error("no base port follows from the control address {}", node.control_listen.text());
  return static_cast<uint16_t>(port);
}

void require_agreement(const InitFlags& flags, const std::filesystem::path& folder, const Cluster& cluster,
                       const NodeConfig& first) {
  std::vector<std::string> conflicts;
  const auto compare = [&](std::string_view flag, const auto& given, const auto& actual) {
    if (!given || fmt::to_string(*given) == fmt::to_string(actual)) return;
    conflicts.push_back(fmt::format("{} {} (it has {})", flag, *given, actual));
  };
  compare("--trusted", flags.trusted, cluster.trusted().size());
  compare("--untrusted", flags.untrusted, (cluster.everyone() - cluster.trusted()).size());
  compare("--threshold", flags.threshold, cluster.threshold);
  compare("--base-port", flags.base_port, first.resp_address ? first.resp_address->port : base_port_of(first));
  if (cluster.is_byzantine()) {
    const auto council = load_council(first.credentials, cluster);
    const auto compare_choice = [&](std::string_view flag, const auto& spellings, const auto& given, auto actual) {
      if (given) compare(flag, std::optional(spell(spellings, *given)), spell(spellings, actual));
    };
    compare("--faults", flags.faults, council->faults());
    compare_choice("--checking", config::checkings, flags.checking, council->constitution().checking);
    compare_choice("--commitments", config::key_schemes, flags.key_scheme, council->constitution().key_scheme);
  } else if (flags.byzantine) {
    conflicts.emplace_back("--byzantine (it has trusted nodes)");
  }
  if (cluster.quorums.kind == QuorumKind::grid) {
    compare("--q1", flags.q1, "a grid");
    compare("--q2", flags.q2, "a grid");
    compare("--grid", flags.grid_columns, cluster.quorums.columns);
  } else {
    compare("--q1", flags.q1, Quorums(cluster).q1_size());
    compare("--q2", flags.q2, Quorums(cluster).q2_size());
    compare("--grid", flags.grid_columns, "no grid");
  }
  if (flags.scheme) {
    compare("--scheme", std::optional(spell(config::schemes, *flags.scheme)), spell(config::schemes, cluster.scheme));
  }
  for (const std::string& name : flags.store_only) {
    if (const Member* member = cluster.find(name); member == nullptr || !member->store_only) {
      conflicts.push_back(fmt::format("--store-only {} (it has no such store-only node)", name));
    }
  }
  const bool has_password =
      cluster.is_byzantine() ? may_exist(folder / cluster_files::password) : first.sidecar.password.has_value();
  if (flags.no_password && has_password) conflicts.emplace_back("--no-password (it has one)");
  if (conflicts.empty()) return;
  throw Error("{} already holds a cluster, and that contradicts {}. Leave those flags out, or choose another --dir",
              folder.string(), fmt::join(conflicts, ", "));
}

}  // namespace sherd::cli
