#include "protocol/layout/safety.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "protocol/quorums.hpp"

namespace sherd {
namespace {

using Kind = LayoutFault::Kind;
using Verdict = std::optional<LayoutFault>;

template <typename... Args>
LayoutFault fault(Kind kind, fmt::format_string<Args...> format, Args&&... args) {
  return {kind, fmt::format(format, std::forward<Args>(args)...), std::nullopt};
}

/// Names become folder names and certificate subjects.
bool is_plain_name(std::string_view name) {
  const auto plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '-' || letter == '_'; };
  return !name.empty() && name.size() <= limits::name_bytes && std::ranges::all_of(name, plain);
}

Verdict member_is_well_formed(const Member& member) {
  if (!is_plain_name(member.name)) {
    return fault(Kind::name, "\"{}\" cannot be a node's name: use 1 to {} letters, digits, '-' and '_'", member.name,
                 limits::name_bytes);
  }
  if (member.name == recovery_seat_name) {
    return fault(Kind::name, "the name \"{}\" is kept for the node that `sherd recover` makes", member.name);
  }
  if (member.id == recovery_seat) {
    return fault(Kind::id, "{} has id {}, which is kept for the node that `sherd recover` makes", member.name,
                 member.id.value);
  }
  if (member.id.value == 0 || member.id > recovery_seat) {
    return fault(Kind::id, "{} has id {}, and ids go from 1 to {}", member.name, member.id.value,
                 recovery_seat.value - 1);
  }
  if (member.trusted) return std::nullopt;
  if (!member.votes()) {
    return fault(Kind::coordinate, "{} is untrusted, so it must vote and needs an x above 0", member.name);
  }
  if (member.store_only)
    return fault(Kind::store_only, "{} is untrusted; only a trusted node can be store-only", member.name);
  if (member.provider.empty())
    return fault(Kind::provider, "{} is untrusted, so it must name its provider", member.name);
  return std::nullopt;
}

Verdict members_differ(const Member& earlier, const Member& member) {
  if (member.name == earlier.name) return fault(Kind::name, "two members are named {}", member.name);
  if (member.id == earlier.id) {
    return fault(Kind::id, "{} and {} both have id {}", earlier.name, member.name, member.id.value);
  }
  if (member.votes() && member.x == earlier.x) {
    return fault(Kind::coordinate, "{} and {} both have x = {}, so they would hold the same share", earlier.name,
                 member.name, member.x);
  }
  return std::nullopt;
}

Verdict members_are_sound(const Cluster& cluster) {
  if (cluster.members.size() > limits::members) {
    return fault(Kind::size, "there are {} members, and the limit is {}", cluster.members.size(), limits::members);
  }
  for (size_t index = 0; index < cluster.members.size(); ++index) {
    Verdict verdict = member_is_well_formed(cluster.members[index]);
    for (size_t earlier = 0; earlier < index && !verdict; ++earlier) {
      verdict = members_differ(cluster.members[earlier], cluster.members[index]);
    }
    if (verdict) {
      verdict->member = index;
      return verdict;
    }
  }
  if (const size_t voters = cluster.voters().size(); voters > limits::voters) {
    return fault(Kind::size, "there are {} voters, and the limit is {}", voters, limits::voters);
  }
  return std::nullopt;
}

Verdict someone_may_lead(const Cluster& cluster) {
  if (std::ranges::any_of(cluster.members, &Member::may_lead)) return std::nullopt;
  return fault(Kind::no_leader, "no node may lead: that takes a trusted node which is not store-only");
}

Verdict threshold_fits(const Cluster& cluster) {
  const size_t voters = cluster.voters().size();
  if (cluster.threshold == 0) return fault(Kind::threshold, "the threshold must be at least 1");
  if (cluster.threshold <= voters) return std::nullopt;
  return fault(Kind::threshold, "a threshold of {} takes at least as many voters, and there are {}", cluster.threshold,
               voters);
}

Verdict plaintext_stays_on_trusted_nodes(const Cluster& cluster) {
  if (cluster.threshold > 1 || cluster.trusted() == cluster.everyone()) return std::nullopt;
  return fault(Kind::plaintext, "with a threshold of 1 every share is the plaintext, so untrusted nodes could read it");
}

/// Any row meets t full columns in t voters, so a grid that exists is safe.
Verdict grid_is_whole(const Cluster& cluster) {
  if (cluster.quorums.kind != QuorumKind::grid) return std::nullopt;
  const size_t voters = cluster.voters().size();
  const size_t columns = cluster.quorums.columns;
  if (columns == 0 || voters % columns != 0) {
    return fault(Kind::grid_shape, "{} voters do not fill a grid of {} columns", voters, columns);
  }
  if (columns >= cluster.threshold) return std::nullopt;
  return fault(Kind::grid_shape, "a threshold of {} takes a grid of at least as many columns, and this one has {}",
               cluster.threshold, columns);
}

/// A new leader hears a Q1, and needs t shares of whatever a Q2 chose. Majority quorums are sized to give that.
Verdict quorums_intersect(const Cluster& cluster) {
  if (cluster.quorums.kind == QuorumKind::majority || cluster.quorums.kind == QuorumKind::grid) return std::nullopt;
  if (cluster.quorums.kind != QuorumKind::flexible) return fault(Kind::quorum_size, "the kind of quorum is unknown");
  const size_t voters = cluster.voters().size();
  const size_t q1 = cluster.quorums.q1;
  const size_t q2 = cluster.quorums.q2;
  if (std::max(q1, q2) > voters) {
    return fault(Kind::quorum_size, "a quorum of {} can never be met by {} voters", std::max(q1, q2), voters);
  }
  if (q1 + q2 >= voters + cluster.threshold) return std::nullopt;
  return fault(Kind::intersection,
               "quorums of {} and {} among {} voters may have only {} in common, and a new leader needs {} to recover "
               "a write: Q1 + Q2 must be at least {}",
               q1, q2, voters, std::max(q1 + q2, voters) - voters, cluster.threshold, voters + cluster.threshold);
}

/// "AWS" and "aws" are one company.
std::string company_of(std::string label) {
  for (char& letter : label) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return label;
}

Verdict no_provider_holds_a_secret(const Cluster& cluster) {
  std::map<std::string, std::vector<std::string_view>> holders;
  for (size_t index = 0; index < cluster.members.size(); ++index) {
    const Member& member = cluster.members[index];
    if (member.trusted) continue;
    std::vector<std::string_view>& names = holders[company_of(member.provider)];
    names.push_back(member.name);
    if (names.size() < cluster.threshold) continue;
    LayoutFault found = fault(Kind::provider,
                              "provider \"{}\" hosts {}, and {} shares are enough to read the data. Move {} to another "
                              "provider{}",
                              member.provider, fmt::join(names, ", "), cluster.threshold, member.name,
                              cluster.is_byzantine() ? "" : ", or use a higher threshold");
    found.member = index;
    return found;
  }
  return std::nullopt;
}

Verdict untrusted_nodes_hold_quorums(const Cluster& cluster) {
  if (cluster.threshold == 1 || survives_site_loss(cluster)) return std::nullopt;
  const Quorums quorums(cluster);
  const std::string needed = cluster.quorums.kind == QuorumKind::grid
                                 ? fmt::format("a full row and {} full columns", cluster.threshold)
                                 : fmt::format("a quorum of {}", std::max(quorums.q1_size(), quorums.q2_size()));
  return fault(Kind::site_loss,
               "the cluster would not survive the loss of its trusted nodes: the untrusted ones ({} of {} voters) do "
               "not make up {}",
               (cluster.voters() - cluster.trusted()).size(), cluster.voters().size(), needed);
}

Verdict members_all_have_seats(const Cluster& cluster) {
  for (size_t index = 0; index < cluster.members.size(); ++index) {
    const Member& member = cluster.members[index];
    Verdict verdict;
    if (member.trusted) {
      verdict = fault(Kind::trust, "{} is trusted, and a Byzantine cluster has no such node", member.name);
    } else if (member.id.value != index + 1 || member.x != index + 1) {
      verdict =
          fault(member.x != index + 1 ? Kind::coordinate : Kind::id,
                "{} is in place {} of a Byzantine cluster, so that must be its id and its x", member.name, index + 1);
    }
    if (!verdict) continue;
    verdict->member = index;
    return verdict;
  }
  return std::nullopt;
}

/// Two quorums of 2f + 1 have a correct node in common only among exactly 3f + 1.
Verdict size_is_three_f_plus_one(const Cluster& cluster) {
  const size_t size = cluster.members.size();
  if (size % 3 == 1 && size > 1 && size / 3 <= limits::byzantine_faults) return std::nullopt;
  return fault(Kind::size,
               "a Byzantine cluster has 3f + 1 nodes, which is 4, 7 and so on up to {}, and this one has {}",
               3 * limits::byzantine_faults + 1, size);
}

/// With a lower one the liars could read the data, and with a higher one they could keep it from being read.
Verdict threshold_is_f_plus_one(const Cluster& cluster) {
  const size_t needed = cluster.members.size() / 3 + 1;
  if (cluster.threshold == needed) return std::nullopt;
  return fault(Kind::threshold, "a Byzantine cluster of {} nodes has a threshold of {}, and not {}",
               cluster.members.size(), needed, cluster.threshold);
}

Verdict find_byzantine_fault(const Cluster& cluster) {
  for (const auto rule : {size_is_three_f_plus_one, members_are_sound, members_all_have_seats, threshold_is_f_plus_one,
                          no_provider_holds_a_secret}) {
    if (Verdict verdict = rule(cluster)) return verdict;
  }
  return std::nullopt;
}

/// The most of `alive` that may fail, whichever they are. They hold a Q1 and a Q2.
size_t failures_survived_by(const Cluster& cluster, NodeSet alive) {
  if (cluster.quorums.kind != QuorumKind::grid) {
    const Quorums quorums(cluster);
    return alive.size() - std::max(quorums.q1_size(), quorums.q2_size());
  }
  const size_t width = cluster.quorums.columns;
  std::set<size_t> spoilt_rows;
  std::set<size_t> spoilt_columns;
  size_t cells = 0;
  for (const Member& member : cluster.members) {
    if (!member.votes()) continue;
    if (!alive.contains(member.id)) {
      spoilt_rows.insert(cells / width);
      spoilt_columns.insert(cells % width);
    }
    ++cells;
  }
  // At worst each failure spoils a new row and a new column.
  return std::min(cells / width - spoilt_rows.size() - 1, width - spoilt_columns.size() - cluster.threshold);
}

}  // namespace

std::optional<LayoutFault> find_layout_fault(const Cluster& cluster, SiteLoss site_loss) {
  if (cluster.is_byzantine()) return find_byzantine_fault(cluster);
  // Each rule may take the ones before it for granted.
  for (const auto rule : {members_are_sound, someone_may_lead, threshold_fits, plaintext_stays_on_trusted_nodes,
                          grid_is_whole, quorums_intersect, no_provider_holds_a_secret}) {
    if (Verdict verdict = rule(cluster)) return verdict;
  }
  return site_loss == SiteLoss::accepted ? std::nullopt : untrusted_nodes_hold_quorums(cluster);
}

size_t failures_survived(const Cluster& cluster) { return failures_survived_by(cluster, cluster.voters()); }

size_t failures_survived_after_site_loss(const Cluster& cluster) {
  return survives_site_loss(cluster) ? failures_survived_by(cluster, cluster.voters() - cluster.trusted()) : 0;
}

std::optional<size_t> failures_left(const Cluster& cluster, NodeSet alive) {
  const Quorums quorums(cluster);
  if (!quorums.is_q1(alive) || !quorums.is_q2(alive)) return std::nullopt;
  return failures_survived_by(cluster, alive & cluster.voters());
}

std::vector<Provider> providers_of(const Cluster& cluster) {
  std::vector<Provider> providers;
  for (const Member& member : cluster.members) {
    if (member.trusted) continue;
    const auto known = std::ranges::find(providers, company_of(member.provider),
                                         [](const Provider& each) { return company_of(each.label); });
    (known != providers.end() ? *known : providers.emplace_back(Provider{member.provider})).nodes.add(member.id);
  }
  return providers;
}

std::vector<std::vector<std::string>> least_reading_coalitions(const Cluster& cluster) {
  const std::vector<Provider> providers = providers_of(cluster);
  std::vector<std::vector<std::string>> coalitions;
  for (uint32_t chosen = 1; chosen >> providers.size() == 0; ++chosen) {
    std::vector<std::string> labels;
    size_t shares = 0;
    size_t fewest = limits::voters;
    for (size_t index = 0; index < providers.size(); ++index) {
      if ((chosen >> index & 1) == 0) continue;
      labels.push_back(providers[index].label);
      shares += providers[index].nodes.size();
      fewest = std::min(fewest, providers[index].nodes.size());
    }
    if (shares >= cluster.threshold && shares - fewest < cluster.threshold) coalitions.push_back(std::move(labels));
  }
  std::ranges::stable_sort(coalitions, {}, &std::vector<std::string>::size);
  return coalitions;
}

bool survives_site_loss(const Cluster& cluster) {
  const Quorums quorums(cluster);
  const NodeSet survivors = cluster.voters() - cluster.trusted();
  return quorums.is_q1(survivors) && quorums.is_q2(survivors);
}

}  // namespace sherd
