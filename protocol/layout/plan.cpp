#include "protocol/layout/plan.hpp"

#include <fmt/core.h>

#include <climits>

namespace sherd {
namespace {

std::string trusted_name(unsigned number) { return fmt::format("t{}", number); }

int cost_of_change(int from, int to, int per_step_up, int per_step_down) {
  return to > from ? (to - from) * per_step_up : (from - to) * per_step_down;
}

/// Quorum sizes cost nothing to change, a node costs money, and a lower threshold costs secrecy.
int distance(const LayoutPlan& from, const LayoutPlan& to) {
  constexpr int other_kind_of_quorum = 24;
  const QuorumRule& was = from.quorums;
  const QuorumRule& is = to.quorums;
  const int quorums = was.kind != is.kind ? other_kind_of_quorum
                                          : cost_of_change(was.q1, is.q1, 1, 2) + cost_of_change(was.q2, is.q2, 1, 2) +
                                                cost_of_change(was.columns, is.columns, 2, 2);
  return quorums + cost_of_change(from.trusted, to.trusted, 5, 7) + cost_of_change(from.untrusted, to.untrusted, 4, 6) +
         cost_of_change(from.threshold, to.threshold, 5, 9);
}

/// Majority quorums, and every rule of the wanted kind.
std::vector<QuorumRule> rules_to_try(QuorumKind kind, uint8_t voters) {
  std::vector<QuorumRule> rules(1);
  for (uint8_t first = 1; first <= voters; ++first) {
    if (kind == QuorumKind::grid) rules.push_back({.kind = kind, .columns = first});
    for (uint8_t second = 1; kind == QuorumKind::flexible && second <= voters; ++second) {
      rules.push_back({.kind = kind, .q1 = first, .q2 = second});
    }
  }
  return rules;
}

/// Those of `wanted` that still exist, leaving one node to lead.
std::set<std::string> store_only_among(uint8_t trusted, const std::set<std::string>& wanted) {
  std::set<std::string> kept;
  for (unsigned number = trusted; number >= 1 && kept.size() + 1 < trusted; --number) {
    if (wanted.contains(trusted_name(number))) kept.insert(trusted_name(number));
  }
  return kept;
}

}  // namespace

Cluster cluster_from(const LayoutPlan& plan) {
  Cluster cluster{.threshold = plan.threshold, .quorums = plan.quorums};
  for (unsigned number = 1; number <= unsigned{plan.trusted} + plan.untrusted; ++number) {
    Member member{.id = NodeId(static_cast<uint16_t>(number)),
                  .trusted = number <= plan.trusted,
                  .x = static_cast<uint8_t>(number)};
    if (member.trusted) {
      member.name = trusted_name(number);
      member.store_only = plan.store_only.contains(member.name);
    } else {
      member.name = fmt::format("u{}", number - plan.trusted);
      member.provider = fmt::format("provider-{}", number - plan.trusted);
    }
    cluster.members.push_back(std::move(member));
  }
  return cluster;
}

Cluster byzantine_cluster(uint8_t faults) {
  Cluster cluster = cluster_from({.trusted = 0,
                                  .untrusted = static_cast<uint8_t>(3 * faults + 1),
                                  .threshold = static_cast<uint8_t>(faults + 1),
                                  .quorums = {.kind = QuorumKind::byzantine}});
  for (Member& member : cluster.members) member.name = fmt::format("b{}", member.x);
  return cluster;
}

LayoutPlan plan_of(const Cluster& cluster, SiteLoss site_loss) {
  LayoutPlan plan{
      .trusted = 0, .untrusted = 0, .threshold = cluster.threshold, .quorums = cluster.quorums, .site_loss = site_loss};
  for (const Member& member : cluster.members) {
    uint8_t& count = member.trusted ? plan.trusted : plan.untrusted;
    if (!member.votes() || count == UINT8_MAX) continue;
    ++count;
    if (member.store_only) plan.store_only.insert(trusted_name(plan.trusted));
  }
  return plan;
}

LayoutPlan nearest_safe_plan(const LayoutPlan& wanted) {
  const uint8_t least_threshold = wanted.threshold == 1 && wanted.untrusted == 0 ? 1 : 2;
  LayoutPlan best;
  int least_distance = INT_MAX;
  LayoutPlan plan{.site_loss = wanted.site_loss};
  for (uint8_t voters = 1; voters <= uint8_t{limits::voters}; ++voters) {
    const std::vector<QuorumRule> rules = rules_to_try(wanted.quorums.kind, voters);
    for (plan.trusted = 1; plan.trusted <= voters; ++plan.trusted) {
      plan.untrusted = static_cast<uint8_t>(voters - plan.trusted);
      plan.store_only = store_only_among(plan.trusted, wanted.store_only);
      for (plan.threshold = least_threshold; plan.threshold <= voters; ++plan.threshold) {
        for (const QuorumRule& rule : rules) {
          plan.quorums = rule;
          const int away = distance(wanted, plan);
          if (away >= least_distance || find_layout_fault(cluster_from(plan), plan.site_loss)) continue;
          best = plan;
          least_distance = away;
        }
      }
    }
  }
  return best;
}

std::string flags_for(const LayoutPlan& plan) {
  std::string flags =
      fmt::format("--trusted {} --untrusted {} --threshold {}", plan.trusted, plan.untrusted, plan.threshold);
  const QuorumRule& rule = plan.quorums;
  if (rule.kind == QuorumKind::flexible) flags += fmt::format(" --q1 {} --q2 {}", rule.q1, rule.q2);
  if (rule.kind == QuorumKind::grid) flags += fmt::format(" --grid {}", rule.columns);
  for (const std::string& name : plan.store_only) flags += " --store-only " + name;
  if (plan.site_loss == SiteLoss::accepted) flags += " --accept-site-loss";
  return flags;
}

}  // namespace sherd
