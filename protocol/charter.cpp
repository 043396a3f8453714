#include "protocol/charter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "protocol/layout/safety.hpp"
#include "protocol/quorums.hpp"

namespace sherd {
namespace {

constexpr size_t most_departed = 8;

std::string last_of(const std::vector<std::string>& fences) { return fences.empty() ? "" : fences.back(); }

std::string names_of(const Cluster& cluster, NodeSet nodes) {
  std::vector<std::string_view> names;
  for (const NodeId node : nodes) names.emplace_back(cluster.member(node).name);
  return fmt::to_string(fmt::join(names, ", "));
}

bool has_quorums(const Cluster& cluster, NodeSet nodes) {
  const Quorums quorums(cluster);
  return quorums.is_q1(nodes) && quorums.is_q2(nodes);
}

bool any_may_lead(const Cluster& cluster, NodeSet nodes) {
  return std::ranges::any_of(cluster.members,
                             [&](const Member& each) { return each.may_lead() && nodes.contains(each.id); });
}

void require_distinct_places(const Wish& wish) {
  std::map<Endpoint, std::string_view> controls;
  std::set<FolderId> folders;
  for (size_t index = 0; index < wish.controls.size(); ++index) {
    const Member& member = wish.cluster.members[index];
    if (const auto [owner, fresh] = controls.emplace(wish.controls[index], member.name); !fresh) {
      throw Error("{} and {} would both be at {}", owner->second, member.name, owner->first.text());
    }
    if (!folders.insert(member.folder).second) throw Error("{} would have another member's folder", member.name);
  }
}

Posting posting_for(const Member& member, const Endpoint& control, const Charter& current, const Charter& next) {
  const Member* before = current.holder_of(member.folder);
  if (before == nullptr) {
    if (std::ranges::count(current.departed, member.folder, &Departed::folder) != 0) {
      throw Error("{} has the folder of a member that was removed. It needs a new one", member.name);
    }
    return {member.id, control, next.epoch(), last_of(next.fences)};
  }
  if (std::tie(before->id, before->name, before->trusted, before->store_only) !=
      std::tie(member.id, member.name, member.trusted, member.store_only)) {
    throw Error("{} cannot change its name, id or trust. Replace it instead", before->name);
  }
  Posting kept = current.posting(member.id);
  kept.control = control;
  return kept;
}

}  // namespace

const Posting& Charter::posting(NodeId node) const {
  const auto found = std::ranges::find(postings, node, &Posting::node);
  SHERD_ASSERT(found != postings.end());
  return *found;
}

const Member* Charter::holder_of(const FolderId& folder) const {
  const auto found = std::ranges::find(cluster.members, folder, &Member::folder);
  return found == cluster.members.end() ? nullptr : &*found;
}

/// Round zero is below every ballot that a candidate can have.
Milestone Charter::seed_base() const {
  const Ballot origin{0, seed.leader.node, seed.leader.incarnation + seed.number};
  return {Slot(1), {Slot(1), origin}, fences};
}

Milestone Charter::seed_tip() const { return {seed_end, {seed_end, seed_base().tip.origin}, fences}; }

Wish Charter::renewal() const {
  Wish wish{cluster, {}, accepts_site_loss, reshare_every_seconds};
  ++wish.cluster.epoch;
  for (const Posting& each : postings) wish.controls.push_back(each.control);
  return wish;
}

Charter first_charter(const Cluster& cluster, const std::map<NodeId, Endpoint>& controls) {
  Charter charter{.cluster = cluster, .accepts_site_loss = cluster.threshold > 1 && !survives_site_loss(cluster)};
  for (const Member& member : cluster.members) charter.postings.push_back({member.id, controls.at(member.id)});
  return charter;
}

Charter with_addresses_of(const Charter& listed, Charter charter) {
  for (Posting& posting : charter.postings) {
    const Member* same = listed.holder_of(charter.cluster.member(posting.node).folder);
    if (same != nullptr) posting.control = listed.posting(same->id).control;
  }
  return charter;
}

bool well_formed(const Charter& charter) {
  const auto dialable = [](const Endpoint& endpoint) { return Endpoint::parse(endpoint.text()).has_value(); };
  // A Byzantine cluster's members come from its own files, and never from a peer.
  return charter.epoch() != Epoch{} && !charter.cluster.is_byzantine() &&
         !find_layout_fault(charter.cluster, SiteLoss::accepted) &&
         std::ranges::equal(charter.postings, charter.cluster.members, {}, &Posting::node, &Member::id) &&
         std::ranges::all_of(charter.postings, dialable, &Posting::control) &&
         std::ranges::all_of(charter.departed, dialable, &Departed::control) &&
         encode(charter).size() <= limits::charter_bytes;
}

NodeSet unfenced_members(const Charter& charter, const std::vector<std::string>& fences) {
  NodeSet members;
  for (const Member& member : charter.cluster.members) {
    if (!member.trusted || !is_fenced(fences, charter.posting(member.id).generation)) members.add(member.id);
  }
  return members;
}

Charter next_charter(const Charter& current, const std::vector<std::string>& fences, const Wish& wish) {
  const Cluster& cluster = wish.cluster;
  if (cluster.id != current.cluster.id || cluster.epoch != current.epoch() + 1 ||
      wish.controls.size() != cluster.members.size()) {
    throw Error("the cluster is in epoch {}, which is not the one that this change was planned for",
                current.epoch().value);
  }
  if (cluster.is_byzantine()) throw Error("a cluster cannot become a Byzantine one");
  const SiteLoss site_loss = wish.accepts_site_loss ? SiteLoss::accepted : SiteLoss::must_survive;
  if (const std::optional<LayoutFault> fault = find_layout_fault(cluster, site_loss)) {
    throw Error("{}{}", fault->reason,
                fault->kind == LayoutFault::Kind::site_loss ? ". To risk that, add --accept-site-loss" : "");
  }
  require_distinct_places(wish);

  Charter next{.cluster = cluster,
               .departed = current.departed,
               .accepts_site_loss = wish.accepts_site_loss,
               .reshare_every_seconds = wish.reshare_every_seconds,
               .fences = fences,
               .retired = wish.retires_recovered ? last_of(fences) : current.retired};
  for (size_t index = 0; index < cluster.members.size(); ++index) {
    next.postings.push_back(posting_for(cluster.members[index], wish.controls[index], current, next));
  }
  for (const Member& member : current.cluster.members) {
    if (next.holder_of(member.folder) != nullptr) continue;
    if (next.departed.size() == most_departed) next.departed.erase(next.departed.begin());
    next.departed.push_back({member.name, member.folder, current.posting(member.id).control});
  }
  if (!well_formed(next)) {
    throw Error("the members' names, labels and addresses must fit {} KiB", limits::charter_bytes / KiB);
  }
  const NodeSet usable = unfenced_members(next, fences);
  if (!has_quorums(cluster, usable)) {
    throw Error("there would be no quorum without {}, which a recovery has shut out. Replace or remove them first",
                names_of(cluster, cluster.everyone() - usable));
  }
  if (!any_may_lead(cluster, usable) && last_of(fences) <= next.retired) {
    throw Error("no node could lead. First replace a trusted member that the recovery has shut out");
  }
  return next;
}

std::string find_absence(const Charter& next, NodeSet present, bool recovered_leads) {
  const Cluster& cluster = next.cluster;
  const std::string absent = names_of(cluster, cluster.everyone() - present);
  for (const Posting& posting : next.postings) {
    if (posting.joined == next.epoch() && !present.contains(posting.node)) {
      return fmt::format("the new member {} is not taking part", cluster.member(posting.node).name);
    }
  }
  if (!has_quorums(cluster, present)) return fmt::format("there would be no quorum without {}", absent);
  const bool recovered_stays = recovered_leads && last_of(next.fences) > next.retired;
  return any_may_lead(cluster, present) || recovered_stays ? "" : fmt::format("nobody could lead without {}", absent);
}

}  // namespace sherd
