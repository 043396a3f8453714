#include "cli/admin/change.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/cluster_folder.hpp"
#include "cli/console.hpp"
#include "cli/init.hpp"
#include "cli/status_partitioned.hpp"
#include "node/config/quantities.hpp"

namespace sherd::cli {
namespace {

using Step = ChangeProgress::Step;

/// A leader gives a change up rather than keep clients waiting, so one slow sync can end an attempt.
constexpr int most_attempts = 5;
constexpr Duration erasure_patience = 1min;

bool grants(const Charter& charter, const Wish& wish) {
  Cluster wanted = wish.cluster;
  wanted.epoch = charter.epoch();
  const bool retired = charter.fences.empty() || charter.fences.back() <= charter.retired;
  return charter.cluster == wanted && charter.reshare_every_seconds == wish.reshare_every_seconds &&
         (retired || !wish.retires_recovered);
}

bool has_erased(const NodeReport& node, Epoch before) {
  return node.charter() != nullptr && node.charter()->epoch() >= before && node.details.value().tidings.erased;
}

/// Nodes that have only just started would otherwise count as absent.
ClusterReport await_stragglers(Administrator& admin) {
  ClusterReport report = admin.await_leader();
  const auto straggles = [&](const NodeReport& node) {
    return node.status && !report.is_fenced(node.member) && !report.working().contains(node.member.id);
  };
  for (int tries = 0; tries < 20 && std::ranges::any_of(report.nodes, straggles); ++tries) {
    admin.pause("nothing has changed");
    report = admin.await_leader();
  }
  return report;
}

bool confirms_erasure(const Administrator& admin, const Departed& departed) {
  // A charter does not say whether it was trusted.
  std::vector<NodeReport> guesses;
  for (const bool trusted : {false, true})
    guesses.push_back({{.name = departed.name, .trusted = trusted, .folder = departed.folder}, departed.control});
  ask_nodes(admin.config(), guesses, 1s);
  return std::ranges::any_of(guesses, [](const NodeReport& node) {
    return node.details && node.details->membership == Membership::removed && node.details->tidings.erased;
  });
}

std::string describe_schedule(uint32_t seconds) {
  return seconds == 0 ? "" : fmt::format("\nIt re-shares every {}.", format_duration(std::chrono::seconds(seconds)));
}

}  // namespace

Change::Change(Administrator& admin)
    : admin_(admin), report_(await_stragglers(admin)), base_(*report_.leader()->charter()), wish_(base_.renewal()) {}

Charter Change::settle(const Rules& rules) {
  const InitFlags& flags = rules.flags;
  Cluster& cluster = wish_.cluster;
  cluster.threshold = flags.threshold.value_or(cluster.threshold);
  cluster.scheme = flags.scheme.value_or(cluster.scheme);
  if (rules.majority || flags.q1 || flags.q2 || flags.grid_columns) {
    cluster.quorums = quorum_rule_from(flags, cluster.voters().size(), cluster.threshold);
  }
  // Consent to the risk lapses once it is no longer needed.
  wish_.accepts_site_loss =
      (flags.accept_site_loss || base_.accepts_site_loss) && find_layout_fault(cluster, SiteLoss::must_survive);

  for (const NodeReport& node : report_.nodes) {
    if (node.status && !node.details) throw Error("{} runs an older Sherd. Upgrade every node first", node.member.name);
  }
  try {
    const NodeReport& leader = *report_.leader();
    Charter next = next_charter(base_, report_.fences(), wish_);
    NodeSet present = report_.working();
    for (const NodeId voter : leader.details.value().answering) {
      if (voter <= recovery_seat) present.add(voter);
    }
    for (const Posting& posting : next.postings) {
      if (posting.joined == next.epoch()) present.add(posting.node);
    }
    if (const std::string absence = find_absence(next, present & cluster.everyone(), leader.member.id == recovery_seat);
        !absence.empty()) {
      throw Error("{}. Bring enough of them up first", absence);
    }
    if (!rules.accept_partitioned_loss) require_no_stranding();
    return next;
  } catch (const Error& error) {
    throw Error("this change is refused: {}", error.what());
  }
}

/// The log leaves an epoch only by a quorum of that epoch's voters, and one that is dropped is soon shut down.
void Change::require_no_stranding() const {
  const std::optional<PartitionedReport> log = partitioned_log_in(report_);
  if (!log || log->epoch >= base_.epoch()) return;
  std::vector<std::string> dropped;
  for (const Member& member : base_.cluster.members) {
    if (member.votes() && base_.posting(member.id).joined <= log->epoch && !report_.is_fenced(member) &&
        std::ranges::count(wish_.cluster.members, member.folder, &Member::folder) == 0)
      dropped.push_back(member.name);
  }
  if (dropped.empty()) return;
  throw Error(
      "the partitioned log has yet to follow an earlier one, and without {} it might never.\n{}.\nTo go on now, and "
      "risk "
      "every tenant's records, add --accept-partitioned-loss",
      fmt::join(dropped, ", "), describe_pending_move(report_));
}

void Change::await_partitioned_log() {
  const Epoch epoch = report_.cluster.epoch;
  std::string pending;
  for (;; report_ = admin_.survey()) {
    const std::optional<PartitionedReport> log = partitioned_log_in(report_);
    // Once it has been seen, silence does not mean that it has followed.
    if (log ? log->epoch >= epoch : pending.empty()) return;
    if (log) pending = describe_pending_move(report_);
    admin_.tell(
        fmt::format("waiting for the partitioned log to follow to epoch {}; keep every node running", epoch.value));
    admin_.pause("the change has taken effect, but is not finished. " + pending);
  }
}

void Change::submit(const NodeReport& leader) {
  try {
    const Reply reply = admin_.ask(leader, ChangeRequest{wish_});
    if (!reply.problem.empty())
      return admin_.tell(fmt::format("{} cannot begin yet: {}", leader.member.name, reply.problem));
    submitted_to_ = leader.status.value().leader;
    admin_.tell(fmt::format("{} has begun the change to epoch {}", leader.member.name, wish_.cluster.epoch.value));
  } catch (const Error& error) {
    admin_.tell(error.what());
  }
}

void Change::show(const ChangeProgress& progress) {
  if (progress.step == Step::dealing && progress.total_bytes != 0) {
    admin_.tell(fmt::format("dealing fresh shares: {}%",
                            std::min<uint64_t>(progress.done_bytes * 10 / progress.total_bytes, 10) * 10));
  } else if (progress.step == Step::failed) {
    const std::string problem = printable(progress.problem, limits::status_bytes);
    if (++failures_ == most_attempts)
      throw Error("the change was given up {} times, and nothing has changed: {}", failures_, problem);
    admin_.tell(fmt::format("given up, to be tried again: {}", problem));
    submitted_to_ = {};
  }
}

bool Change::follow() {
  if (const Charter* latest = report_.charter(); latest != nullptr && latest->epoch() > base_.epoch()) {
    if (grants(*latest, wish_)) return true;
    if (!grants(*latest, base_.renewal())) {
      throw Error("another change came first, and the cluster is now in epoch {}. Look at it, and try again",
                  latest->epoch().value);
    }
    base_ = *latest;
    wish_.cluster.epoch = base_.epoch() + 1;
    submitted_to_ = {};
  }
  const NodeReport* leader = report_.leader();
  if (leader == nullptr || !leader->details) return false;
  if (leader->status.value().leader != submitted_to_) {
    submit(*leader);
  } else {
    show(leader->details.value().change);
  }
  return false;
}

std::vector<std::string> Change::await_erasure() {
  const Epoch epoch = report_.cluster.epoch;
  const SystemClock clock;
  const Instant limit = clock.now() + erasure_patience;
  std::vector<NodeReport> departed;
  for (const Member& member : base_.cluster.members) {
    if (std::ranges::count(report_.cluster.members, member.folder, &Member::folder) == 0)
      departed.push_back({member, base_.posting(member.id).control});
  }
  // The leader keeps earlier ones on the list until they have erased theirs.
  std::vector<std::string> earlier;
  for (const Departed& each : report_.charter()->departed) {
    if (base_.holder_of(each.folder) == nullptr && !confirms_erasure(admin_, each))
      earlier.push_back("the former " + each.name);
  }
  while (true) {
    std::vector<NodeReport> nodes = departed;
    ask_nodes(admin_.config(), nodes, 1s);
    for (NodeReport& node : nodes) node.member.name = "the former " + node.member.name;
    const size_t former = nodes.size();
    std::ranges::copy_if(report_.nodes, std::back_inserter(nodes),
                         [](const NodeReport& node) { return node.member.votes(); });

    std::vector<std::string> unconfirmed = earlier;
    bool expected = false;
    for (size_t index = 0; index < nodes.size(); ++index) {
      if (has_erased(nodes[index], epoch)) continue;
      unconfirmed.push_back(nodes[index].member.name);
      expected |= nodes[index].status && (index < former || !report_.is_fenced(nodes[index].member));
    }
    if (!expected || clock.now() >= limit || admin_.time_left() == 0s) return unconfirmed;
    admin_.tell("erasing the old shares");
    admin_.pause("the old shares are still being erased");
    report_ = admin_.survey();
  }
}

std::string Change::advice_on_kit() const {
  if (wish_.cluster.members == base_.cluster.members) return {};
  const std::filesystem::path kit = admin_.options().folder / cluster_files::recovery_kit;
  if (may_exist(kit)) return fmt::format("\n{} now lists these members. Replace your copies with it.", kit.string());
  return "\nAn older recovery kit works while a member that it lists is left. Refresh yours with `sherd credentials "
         "kit FILE`.";
}

Outcome Change::make() {
  const std::string layout = describe_layout(wish_.cluster) + describe_schedule(wish_.reshare_every_seconds);
  Facts facts{{"dry_run", admin_.options().dry_run},
              {"cluster", facts_of(wish_.cluster)},
              {"reshare_every_seconds", wish_.reshare_every_seconds}};
  if (admin_.options().dry_run) {
    facts.emplace_back("epoch", wish_.cluster.epoch.value);
    return {fmt::format("Nothing was changed. Epoch {} would have {}", wish_.cluster.epoch.value, layout),
            std::move(facts)};
  }
  // Making a bundle and starting its node may have taken long.
  for (report_ = admin_.survey(); !follow(); report_ = admin_.survey()) {
    admin_.pause("the change may still take effect. See `sherd member list`, or run this again");
  }
  for (; report_.leader() == nullptr; report_ = admin_.survey())
    admin_.pause("the change has taken effect, and has no leader yet");

  const Epoch epoch = report_.cluster.epoch;
  await_partitioned_log();
  const std::vector<std::string> unconfirmed = await_erasure();
  facts.emplace_back("epoch", epoch.value);
  facts.emplace_back("erasure_unconfirmed", unconfirmed);
  const std::string erasure =
      unconfirmed.empty() ? "Every old share is erased."
                          : fmt::format("Old shares may remain on {}. A node erases them once it hears of this epoch.",
                                        fmt::join(unconfirmed, ", "));
  return {fmt::format("Epoch {} has {}\n{}{}", epoch.value, layout, erasure, advice_on_kit()), std::move(facts)};
}

Outcome set_quorums(Administrator& admin, const Rules& rules) {
  Change change(admin);
  change.settle(rules);
  return change.make();
}

Outcome reshare(Administrator& admin, std::optional<Duration> every) {
  Change change(admin);
  if (every) change.wish().reshare_every_seconds = static_cast<uint32_t>(*every / 1s);
  change.settle({});
  return change.make();
}

}  // namespace sherd::cli
