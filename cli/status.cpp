#include "cli/status.hpp"

#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <thread>

#include "cli/console.hpp"
#include "cli/status_byzantine.hpp"
#include "cli/switchboard.hpp"
#include "node/config/quantities.hpp"
#include "protocol/sidecar_gauges.hpp"

namespace sherd::cli {
namespace {

/// Epochs that one report follows. A node says which is the latest that it knows, so one step is the rule.
constexpr int most_steps = 4;

/// True once there is no more to learn.
bool inquire(Call& call, NodeReport& node, bool byzantine) {
  if (std::optional<ControlMessage> message = std::exchange(call.received(), std::nullopt)) {
    if (auto* details = std::get_if<Details>(&*message)) {
      node.details = std::move(*details);
      // A node that named another's certificate as its own would have that one revoked when its own is renewed.
      if (byzantine) node.details->credentials.serial = call.peer_serial();
    }
    if (auto* held = std::get_if<Accusations>(&*message); held != nullptr && byzantine)
      node.accusations = std::move(*held);
    if (auto* status = std::get_if<NodeStatus>(&*message); status != nullptr && !node.status) {
      node.status = std::move(*status);
      if (call.hello().value().knows_epochs()) call.send(DetailsRequest{});
      if (byzantine) call.send(AccusationsRequest{});
    }
  }
  if (!call.problem().empty()) return true;
  return node.status && (node.details || !call.hello().value().knows_epochs()) && (!byzantine || node.accusations);
}

ClusterReport ask_listed(const AdminConfig& admin, Duration timeout) {
  ClusterReport report{admin.description.cluster};
  for (const Member& member : report.cluster.members) {
    report.nodes.push_back({member, admin.description.control_addresses.at(member.id)});
  }
  if (admin.recovered) report.nodes.push_back({report.cluster.member(recovery_seat), *admin.recovered});
  ask_nodes(admin, report.nodes, timeout);
  return report;
}

void subtract_latencies(ClusterReport& report, const ClusterReport& before) {
  for (NodeReport& node : report.nodes) {
    const NodeReport* earlier = before.find(node.member.name);
    if (!node.details || earlier == nullptr || !earlier->details) continue;
    std::vector<uint64_t>& counts = node.details->latencies;
    // If any has fallen, the node has restarted.
    if (!std::ranges::equal(counts, earlier->details->latencies, std::greater_equal())) continue;
    std::ranges::transform(counts, earlier->details->latencies, counts.begin(), std::minus());
  }
}

}  // namespace

uint64_t NodeReport::counter(std::string_view name) const {
  if (!status) return 0;
  const auto found = std::ranges::find(status->counters, name, &Counter::name);
  return found == status->counters.end() ? 0 : found->value;
}

std::optional<Duration> NodeReport::latency(double share) const {
  if (!details || details->latencies.size() != latency_buckets) return std::nullopt;
  const uint64_t total = std::accumulate(details->latencies.begin(), details->latencies.end(), uint64_t{0});
  if (total == 0) return std::nullopt;
  uint64_t below = 0;
  for (size_t bucket = 0; bucket + 1 < latency_buckets; ++bucket) {
    below += details->latencies[bucket];
    if (static_cast<double>(below) >= share * static_cast<double>(total)) return latency_bound(bucket);
  }
  return Duration::max();
}

const NodeReport* ClusterReport::leader() const {
  if (cluster.is_byzantine()) return serving_primary(*this);
  const NodeReport* best = nullptr;
  for (const NodeReport& node : nodes) {
    if (!node.member.trusted || !node.status || node.status->role != Role::leader) continue;
    if (node.charter() != nullptr && node.charter()->epoch() < cluster.epoch) continue;
    if (best == nullptr || node.status->leader > best->status->leader) best = &node;
  }
  return best;
}

const NodeReport* ClusterReport::find(std::string_view name) const {
  const auto found = std::ranges::find_if(nodes, [&](const NodeReport& node) { return node.member.name == name; });
  return found == nodes.end() ? nullptr : &*found;
}

const Charter* ClusterReport::charter() const {
  if (cluster.is_byzantine()) return nullptr;
  const Charter* latest = nullptr;
  for (const NodeReport& node : nodes) {
    const Charter* told = node.charter();
    if (told == nullptr || told->cluster.id != cluster.id || !well_formed(*told)) continue;
    if (latest == nullptr || told->epoch() > latest->epoch()) latest = told;
  }
  return latest;
}

std::vector<std::string> ClusterReport::fences() const {
  std::vector<std::string> longest;
  for (const NodeReport& node : nodes) {
    if (node.details && node.details->fences.size() > longest.size()) longest = node.details->fences;
  }
  return longest;
}

size_t ClusterReport::nodes_up() const {
  return static_cast<size_t>(
      std::ranges::count_if(nodes, [](const NodeReport& node) { return node.status.has_value(); }));
}

bool ClusterReport::is_fenced(const Member& member) const {
  if (!member.trusted || member.id == recovery_seat) return false;
  const Charter* latest = charter();
  const std::vector<std::string> committed = fences();
  if (latest == nullptr || latest->cluster != cluster || committed.empty()) return after_recovery();
  return !unfenced_members(*latest, committed).contains(member.id);
}

NodeSet ClusterReport::working() const {
  if (cluster.is_byzantine()) return sound_nodes(*this);
  NodeSet found;
  const NodeReport* head = leader();
  for (const NodeReport& node : nodes) {
    if (head != nullptr && head->details && node.member.votes() &&
        std::ranges::count(head->details->answering, node.member.id) == 0)
      continue;
    const bool behind = node.details && (node.charter() == nullptr || node.charter()->epoch() < cluster.epoch);
    if (node.status && !behind && !is_fenced(node.member) && node.counter("short_of_space") == 0)
      found.add(node.member.id);
  }
  return found;
}

std::optional<size_t> ClusterReport::failures_left() const { return sherd::failures_left(cluster, working()); }

std::optional<uint64_t> ClusterReport::lag_of(const NodeReport& node) const {
  if (cluster.is_byzantine()) return slots_behind(node, *this);
  const NodeReport* head = leader();
  if (head == nullptr || !node.status || !working().contains(node.member.id)) return std::nullopt;
  const auto reached = [](const NodeReport& each) {
    return each.member.votes() ? each.status.value().committed : each.status.value().applied;
  };
  return reached(*head) - std::min(reached(*head), reached(node));
}

std::string ClusterReport::name_of(NodeId node) const {
  const Member* member = cluster.find(node);
  return member != nullptr ? member->name : std::to_string(node.value);
}

void ask_nodes(const AdminConfig& admin, std::vector<NodeReport>& nodes, Duration timeout) {
  const bool byzantine = admin.description.cluster.is_byzantine();
  Switchboard board(admin);
  std::vector<Call*> calls;
  for (const NodeReport& node : nodes)
    calls.emplace_back(&board.dial({node.member, node.address}))->send(StatusRequest{});
  board.wait(timeout, [&] {
    bool settled = true;
    for (size_t index = 0; index < nodes.size(); ++index) settled &= inquire(*calls[index], nodes[index], byzantine);
    return settled;
  });
  for (size_t index = 0; index < nodes.size(); ++index) {
    NodeReport& node = nodes[index];
    if (node.status && (node.details || (!byzantine && !calls[index]->hello().value().knows_epochs()))) continue;
    node.status.reset();
    node.details.reset();
    node.accusations.reset();
    node.problem =
        calls[index]->problem().empty() ? "no answer within " + format_duration(timeout) : calls[index]->problem();
  }
}

AdminConfig brought_up_to_date(AdminConfig admin, const ClusterReport& report) {
  const Charter* charter = report.charter();
  if (charter == nullptr || charter->epoch() <= admin.description.cluster.epoch) return admin;
  admin.description = describe(*charter, admin.description);
  const NodeReport& last = report.nodes.back();
  const bool gone = !report.after_recovery() || !last.details || last.details->membership == Membership::removed;
  if (gone && !charter->fences.empty() && charter->fences.back() <= charter->retired) admin.recovered.reset();
  return admin;
}

ClusterReport ask_cluster(const AdminConfig& admin, Duration timeout) {
  AdminConfig current = admin;
  for (int step = 1;; ++step) {
    ClusterReport report = ask_listed(current, timeout);
    current = brought_up_to_date(std::move(current), report);
    if (current.description.cluster.epoch == report.cluster.epoch || step == most_steps) return report;
  }
}

void watch_cluster(AdminConfig admin, Duration timeout, Duration interval, bool json) {
  const bool redraws = !json && isatty(STDOUT_FILENO) == 1;
  for (ClusterReport before; std::ferror(stdout) == 0; std::this_thread::sleep_for(interval)) {
    ClusterReport shown = ask_cluster(admin, timeout);
    admin = brought_up_to_date(std::move(admin), shown);
    subtract_latencies(shown, std::exchange(before, shown));
    say(json ? format_json(shown, JsonLayout::one_line)
             : (redraws ? "\033[H\033[2J" : "") + format_table(shown) + "\n");
  }
}

std::string_view name_of(Role role) {
  switch (role) {
    case Role::follower:
      return "follower";
    case Role::candidate:
      return "candidate";
    case Role::recovering:
      return "recovering";
    case Role::leader:
      return "leader";
  }
  return "unknown";
}

std::string kind_of(const Member& member, const ClusterReport& report) {
  if (!member.trusted) return "untrusted";
  if (report.is_fenced(member)) return "replaced";
  if (member.store_only) return "store-only";
  return member.votes() ? "trusted" : "non-voting";
}

}  // namespace sherd::cli
