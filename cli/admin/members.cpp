#include "cli/admin/members.hpp"

#include <algorithm>

#include "base/randomness.hpp"
#include "cli/admin/bundle.hpp"
#include "cli/admin/credentials.hpp"
#include "cli/authority.hpp"
#include "cli/cluster_folder.hpp"
#include "cli/console.hpp"
#include "cli/init.hpp"
#include "cli/status_partitioned.hpp"

namespace sherd::cli {
namespace {

size_t place_of(const Wish& wish, const std::string& name) {
  return static_cast<size_t>(std::ranges::find(wish.cluster.members, name, &Member::name) -
                             wish.cluster.members.begin());
}

/// The least from 1 that no member has.
uint8_t first_free(const Cluster& cluster, unsigned (*number_of)(const Member&)) {
  uint8_t number = 1;
  while (std::ranges::count(cluster.members, unsigned{number}, number_of) != 0) ++number;
  return number;
}

/// `place` is its index in the wish.
Outcome take_in(Administrator& admin, Change& change, size_t place, const Newcomer& newcomer, const Rules& rules) {
  Member& member = change.wish().cluster.members[place];
  const Endpoint control = change.wish().controls[place];
  SystemRandomness().fill(member.folder);
  const Charter draft = change.settle(rules);
  const NewNode node = plan_node(admin, member, control, newcomer);
  const Issuer issuer = admin.issuer();
  if (admin.options().dry_run) return change.make();

  std::optional<Identity> waiting = find_waiting(admin, member, control);
  if (!waiting) {
    const NodeReport* present = change.report().find(member.name);
    if (present != nullptr && present->status && present->address == control && !newcomer.prepare) {
      throw Error(
          "{} runs at {}, as a member since epoch {}. If that is the replacement, nothing is left to do. Otherwise "
          "stop it first",
          member.name, control.text(), change.report().charter()->posting(member.id).joined.value);
    }
    const std::filesystem::path bundle = provide_bundle(admin, issuer, draft, node, newcomer);
    const std::string steps =
        fmt::format("Move {} to the new node's host, and start it there with `sherd-node --config {}`.",
                    bundle.string(), shell_word((bundle.filename() / node_files::configuration).string()));
    if (newcomer.prepare) return {steps + "\nThen run this again without --prepare.", {{"bundle", bundle.string()}}};
    admin.tell(fmt::format("{}\nWaiting for it at {}.", steps, control.text()));
    while (!(waiting = find_waiting(admin, member, control))) {
      admin.pause(fmt::format("the new {} does not answer at {}. Nothing has changed. Start it, and run this again",
                              member.name, control.text()));
    }
  } else if (newcomer.prepare) {
    return {fmt::format("The new {} already runs. Run this again without --prepare.", member.name),
            {{"bundle", Fact()}}};
  }

  member.folder = waiting.value().folder.value();
  brief(admin, *admin.await_leader().leader(), {member, control});
  Outcome outcome = change.make();
  // Nodes that are behind judge a certificate by the epoch in it.
  const ClusterReport report = admin.survey();
  if (const Charter* charter = report.charter(); charter != nullptr && charter->holder_of(member.folder) != nullptr &&
                                                 charter->posting(member.id).joined != waiting.value().joined) {
    renew_certificate(admin, issuer, *charter, member_named(report, member.name), std::nullopt);
  }
  return outcome;
}

Outcome nothing_to_do(const Change& change, const std::string& reason) {
  const Cluster& cluster = change.report().cluster;
  // An earlier run may have timed out on this, and success would say that the former members can be stopped.
  if (const std::string pending = describe_pending_move(change.report()); !pending.empty())
    throw TimedOut("{}, but the change is not finished. {}", reason, pending);
  return {reason + ". Nothing was changed.",
          {{"changed", false}, {"epoch", cluster.epoch.value}, {"cluster", facts_of(cluster)}}};
}

std::string state_of(const NodeReport& node, const ClusterReport& report) {
  if (!node.status) return "down";
  return &node == report.leader() ? "leader" : "up";
}

/// Empty if it could lead.
std::string obstacle_to_leading(const NodeReport& node, const ClusterReport& report) {
  if (!node.member.may_lead()) return node.member.trusted ? "it is store-only" : "it is untrusted";
  if (report.is_fenced(node.member)) return "a recovery has shut it out";
  if (!node.status) return "it is down: " + node.problem;
  if (!node.details) return "it runs an older Sherd";
  return report.working().contains(node.member.id) ? "" : "its disk is full, or it has yet to learn of this epoch";
}

const NodeReport& best_successor(const ClusterReport& report) {
  const NodeReport* best = nullptr;
  for (const NodeReport& node : report.nodes) {
    if (&node == report.leader() || !obstacle_to_leading(node, report).empty()) continue;
    if (best == nullptr || node.status.value().applied > best->status.value().applied) best = &node;
  }
  if (best == nullptr) throw Error("no other node that could lead is up");
  return *best;
}

}  // namespace

Outcome add_member(Administrator& admin, const Newcomer& newcomer, const Rules& rules) {
  Change change(admin);
  Cluster& cluster = change.wish().cluster;
  require_free_name(newcomer.name);
  if (const size_t place = place_of(change.wish(), newcomer.name); place != cluster.members.size()) {
    const Member& member = cluster.members[place];
    if (change.wish().controls[place] == newcomer.control &&
        member.trusted == (newcomer.trusted || newcomer.store_only) &&
        member.provider == newcomer.provider.value_or("")) {
      return nothing_to_do(change, fmt::format("{} is a member already", member.name));
    }
    throw Error("{0} is already a member. `sherd member replace {0}` gives it a new disk or host", newcomer.name);
  }
  cluster.members.push_back(
      {.id = NodeId(first_free(cluster, [](const Member& each) -> unsigned { return each.id.value; })),
       .name = newcomer.name,
       .trusted = newcomer.trusted || newcomer.store_only,
       .x = first_free(cluster, [](const Member& each) -> unsigned { return each.x; }),
       .store_only = newcomer.store_only,
       .provider = newcomer.provider.value_or("")});
  change.wish().controls.push_back(newcomer.control.value());
  return take_in(admin, change, cluster.members.size() - 1, newcomer, rules);
}

Outcome replace_member(Administrator& admin, const Newcomer& newcomer, const Rules& rules) {
  Change change(admin);
  if (member_named(change.report(), newcomer.name).member.id == recovery_seat) {
    throw Error("a recovered node is not replaced. Replace the trusted members, and then remove it");
  }
  Wish& wish = change.wish();
  const size_t place = place_of(wish, newcomer.name);
  Member& member = wish.cluster.members.at(place);
  member.provider = newcomer.provider.value_or(member.provider);
  wish.controls[place] = newcomer.control.value_or(wish.controls[place]);
  return take_in(admin, change, place, newcomer, rules);
}

Outcome remove_members(Administrator& admin, const std::vector<std::string>& names, const Rules& rules) {
  Change change(admin);
  Wish& wish = change.wish();
  const auto has_left = [&](const std::string& name) {
    return wish.cluster.find(name) == nullptr &&
           std::ranges::count(change.report().charter()->departed, name, &Departed::name) != 0;
  };
  if (std::ranges::all_of(names, has_left)) return nothing_to_do(change, "That removal has taken effect already");
  for (const std::string& name : std::set(names.begin(), names.end())) {
    // Only the folder that `sherd recover` made lists that node.
    if (name == recovery_seat_name && !change.report().fences().empty()) {
      wish.retires_recovered = true;
      continue;
    }
    const auto place = static_cast<ptrdiff_t>(place_of(wish, member_named(change.report(), name).member.name));
    wish.cluster.members.erase(wish.cluster.members.begin() + place);
    wish.controls.erase(wish.controls.begin() + place);
  }
  change.settle(rules);
  return change.make();
}

Outcome list_members(Administrator& admin) {
  const ClusterReport report = admin.survey();
  const Charter* charter = report.charter();
  std::vector<Row> rows{{"NODE", "KIND", "PROVIDER", "CONTROL", "JOINED", "STATE"}};
  std::vector<Fact> members;
  for (const NodeReport& node : report.nodes) {
    const Member& member = node.member;
    const bool posted = charter != nullptr && charter->cluster == report.cluster && member.id != recovery_seat;
    const uint32_t joined = posted ? charter->posting(member.id).joined.value : 0;
    rows.push_back({member.name, kind_of(member, report),
                    member.provider.empty() ? "-" : printable(member.provider, limits::charter_bytes),
                    node.address.text(), posted ? std::to_string(joined) : "-", state_of(node, report)});
    members.emplace_back(Facts{{"name", member.name},
                               {"kind", kind_of(member, report)},
                               {"provider", member.provider.empty() ? Fact() : Fact(member.provider)},
                               {"control", node.address.text()},
                               {"joined", posted ? Fact(joined) : Fact()},
                               {"state", state_of(node, report)}});
  }
  return {fmt::format("{}\nEpoch {} has {}{}", align(rows), report.cluster.epoch.value, describe_layout(report.cluster),
                      report.nodes_up() == 0 ? "\nNo node answers, so this is only what the folder lists." : ""),
          {{"epoch", report.cluster.epoch.value},
           {"cluster", facts_of(report.cluster)},
           {"reshare_every_seconds", charter != nullptr ? Fact(charter->reshare_every_seconds) : Fact()},
           {"members", members}}};
}

Outcome transfer_lead(Administrator& admin, const std::optional<std::string>& name) {
  ClusterReport report = admin.await_leader();
  const NodeReport successor = name ? member_named(report, *name) : best_successor(report);
  const std::string& chosen = successor.member.name;
  if (const std::string obstacle = obstacle_to_leading(successor, report); !obstacle.empty())
    throw Error("{} cannot lead: {}", chosen, obstacle);
  const Facts facts{{"dry_run", admin.options().dry_run}, {"leader", chosen}, {"former", report.leader()->member.name}};
  if (admin.options().dry_run) return {fmt::format("Nothing was changed. {} would lead.", chosen), facts};

  // Clients would wait while a new leader caught up.
  const Slot reached = report.leader()->status.value().applied;
  const Epoch epoch = report.cluster.epoch;
  for (; report.leader() == nullptr || report.leader()->member.name != chosen; report = admin.survey()) {
    const std::optional<NodeStatus>& status = member_named(report, chosen).status;
    std::string problem = "it is catching up";
    if (status && (status->applied >= reached || report.cluster.epoch != epoch))
      problem = admin.ask(successor, LeadRequest{}).problem;
    admin.tell(problem.empty() ? fmt::format("{} is taking over", chosen)
                               : fmt::format("{} cannot take over yet: {}", chosen, problem));
    admin.pause(fmt::format("{} does not lead yet", chosen));
  }
  return {fmt::format("{} leads.", chosen), facts};
}

}  // namespace sherd::cli
