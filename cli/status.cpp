#include "cli/status.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/event_loop.hpp"
#include "cli/console.hpp"
#include "link/control_channel.hpp"
#include "link/tls/certificates.hpp"
#include "node/config/quantities.hpp"

namespace sherd::cli {
namespace {

constexpr size_t longest_refusal = 300;

/// One question to one member.
class Inquiry {
 public:
  Inquiry(NodeReport& report, const ClusterId& cluster, ControlNetwork& network)
      : report_(report), cluster_(cluster), channel_(network.connect(report.address)) {
    channel_.set_frame_limit(limits::status_bytes);
    channel_.send(Hello{.cluster = cluster});
    channel_.send(StatusRequest{});
  }

  bool poll() {
    if (settled()) return false;
    const uint64_t received = channel_.bytes_received();
    const bool sent = channel_.flush();
    std::optional<ControlMessage> message = channel_.receive();
    if (message) hear(*message);
    if (!report_.status) report_.problem = channel_.closed();
    return settled() || sent || message || channel_.bytes_received() != received;
  }

  bool settled() const { return report_.status || !report_.problem.empty(); }

 private:
  void hear(ControlMessage& message) {
    if (!std::exchange(greeted_, true)) {
      if (std::string reason = objection(message); !reason.empty()) channel_.close(std::move(reason));
    } else if (auto* status = std::get_if<NodeStatus>(&message)) {
      report_.status = std::move(*status);
    }
  }

  std::string objection(const ControlMessage& first) {
    const Identity& peer = *channel_.stream().peer();
    if (!certifies(peer, report_.member)) {
      return fmt::format("{} ({}) answers at its address", peer.name, sherd::name_of(peer.authority));
    }
    if (const auto* refusal = std::get_if<Refusal>(&first))
      return "it refuses: " + printable(refusal->reason, longest_refusal);
    const auto* hello = std::get_if<Hello>(&first);
    if (hello == nullptr) return "it did not say hello";
    if (hello->oldest_version > wire_version || hello->newest_version < wire_version) {
      return fmt::format("it speaks wire versions {} to {}, and this program speaks {}", hello->oldest_version,
                         hello->newest_version, wire_version);
    }
    return hello->cluster == cluster_ ? "" : "it belongs to another cluster";
  }

  NodeReport& report_;
  ClusterId cluster_;
  ControlChannel channel_;
  bool greeted_ = false;
};

struct Inquiries final : Stage {
  std::deque<Inquiry> all;

  bool settled() const { return std::ranges::all_of(all, &Inquiry::settled); }

  bool poll(Instant) override {
    bool worked = false;
    for (Inquiry& inquiry : all) worked |= inquiry.poll();
    return worked;
  }

  /// The turn in which the last answer comes must not go on to sleep.
  Instant deadline() const override { return settled() ? Instant{} : never; }
};

}  // namespace

const NodeReport* ClusterReport::leader() const {
  const NodeReport* best = nullptr;
  for (const NodeReport& node : nodes) {
    if (!node.member.trusted || !node.status || node.status->role != Role::leader) continue;
    if (best == nullptr || node.status->leader > best->status->leader) best = &node;
  }
  return best;
}

size_t ClusterReport::nodes_up() const {
  return static_cast<size_t>(
      std::ranges::count_if(nodes, [](const NodeReport& node) { return node.status.has_value(); }));
}

std::string ClusterReport::name_of(NodeId node) const {
  const Member* member = cluster.find(node);
  return member != nullptr ? member->name : std::to_string(node.value);
}

ClusterReport ask_cluster(const AdminConfig& admin, Duration timeout) {
  ClusterReport report{admin.description.cluster};
  for (const Member& member : report.cluster.members) {
    report.nodes.push_back({member, admin.description.control_addresses.at(member.id)});
  }
  if (admin.recovered) report.nodes.push_back({report.cluster.member(recovery_seat), *admin.recovered});

  const SystemClock clock;
  EventLoop loop(clock);
  const std::unique_ptr<ControlNetwork> network = open_tls_network(admin.credentials, std::nullopt, loop);
  Inquiries inquiries;
  for (NodeReport& node : report.nodes) inquiries.all.emplace_back(node, report.cluster.id, *network);
  loop.add(inquiries);
  const Instant deadline = clock.now() + timeout;
  while (!inquiries.settled() && clock.now() < deadline) loop.turn(deadline - clock.now());

  for (NodeReport& node : report.nodes) {
    if (!node.status && node.problem.empty()) node.problem = "no answer within " + format_duration(timeout);
  }
  return report;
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

}  // namespace sherd::cli
