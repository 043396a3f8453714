#include <algorithm>
#include <deque>
#include <fstream>
#include <future>

#include "base/error.hpp"
#include "cli/console.hpp"
#include "cli/doctor/cluster_checks.hpp"
#include "cli/doctor/path_probe.hpp"
#include "controlplane/admission.hpp"
#include "controlplane/epochs/tenure.hpp"
#include "link/control_channel.hpp"
#include "link/tls/certificates.hpp"
#include "link/tls/resolver.hpp"
#include "node/config/node_config.hpp"
#include "node/config/quantities.hpp"

namespace sherd::cli::doctor {
namespace {

/// The epoch that the node's data folder is in, if that can be read and has a place for it. Otherwise its file's.
Charter charter_of(const NodeConfig& node) {
  Charter listed = first_charter(node.cluster, node.control_addresses);
  const std::filesystem::path file = node.data_folder / tenure_file;
  std::ifstream input(file, std::ios::binary);
  if (!input) return listed;
  const std::string record(std::istreambuf_iterator<char>(input), {});
  const std::optional<Charter> held = parse_tenure(bytes_of(record), file.string()).charter;
  const Member* self = held ? held->cluster.find(node.self) : nullptr;
  return self != nullptr && self->folder == node.cluster.member(node.self).folder ? with_addresses_of(listed, *held)
                                                                                  : listed;
}

std::vector<const Member*> peers_of(const Charter& charter, NodeId self) {
  const Admission admission(charter, self);
  std::vector<const Member*> peers;
  for (const NodeId member : unfenced_members(charter, charter.fences)) {
    const Member& peer = charter.cluster.member(member);
    if (charter.cluster.is_byzantine() ? member != self : admission.talks_to(peer)) peers.push_back(&peer);
  }
  return peers;
}

/// One connection to one peer. A peer that admitted it would drop its session with the running node, so the hello
/// offers no version that exists. The answer to that is the peer's own hello, and then the end of the connection.
struct Greeting {
  Greeting(const Charter& charter, const Member& member, ControlNetwork& network)
      : peer(member), address(charter.posting(member.id).control), channel(network.connect(address)) {
    static_assert(wire_version > 0);
    channel.send(Hello{.oldest_version = 0, .newest_version = 0, .cluster = charter.cluster.id});
  }

  bool settled() const { return answer || !channel.closed().empty(); }

  const Member& peer;
  Endpoint address;
  ControlChannel channel;
  std::optional<ControlMessage> answer;
};

struct Greetings final : Stage {
  std::deque<Greeting> all;

  bool settled() const { return std::ranges::all_of(all, &Greeting::settled); }

  bool poll(Instant) override {
    bool worked = false;
    for (Greeting& greeting : all) {
      if (greeting.settled()) continue;
      const uint64_t received = greeting.channel.bytes_received();
      worked |= greeting.channel.flush();
      greeting.answer = greeting.channel.receive();
      worked |= greeting.settled() || greeting.channel.bytes_received() != received;
    }
    return worked;
  }

  /// The turn in which the last answer comes must not go on to sleep.
  Instant deadline() const override { return settled() ? Instant{} : never; }
};

/// Empty if the problem is not one of reaching the peer.
std::string fix_for_silence(const Greeting& greeting) {
  const std::string& problem = greeting.channel.closed();
  const std::string& name = greeting.peer.name;
  if (problem == describe_errno(ECONNREFUSED))
    return fmt::format("sherd-node --config {0}/node.toml  # on {0}'s host", name);
  if (problem == describe_errno(ENETUNREACH))
    return fmt::format("sudo ip route add {} via GATEWAY", greeting.address.host);
  if (!problem.empty() && problem != describe_errno(EHOSTUNREACH) && problem != describe_errno(ETIMEDOUT)) return {};
  return fmt::format("sudo nft insert rule inet filter input tcp dport {} accept  # on {}'s host, if that is up",
                     greeting.address.port, name);
}

void judge(const Admission& admission, const Needs& needs, Greeting& greeting, Duration timeout, const Check& check) {
  const Member& peer = greeting.peer;
  const std::string where = fmt::format("{} at {}", peer.name, greeting.address.text());
  const std::string readdress = needs.start_with(fmt::format("member.{}.control=IP:PORT", peer.name));
  const Identity* identity = greeting.channel.stream().peer();
  if (identity != nullptr && admission.member_for(*identity) != &peer) {
    return check.fail(fmt::format("{}: {} ({}) answers there", where, identity->name, name_of(identity->authority)),
                      readdress);
  }
  if (identity == nullptr || !greeting.answer) {
    const std::string& closed = greeting.channel.closed();
    const std::string detail =
        fmt::format("{}: {}", where, closed.empty() ? "no answer within " + format_duration(timeout) : closed);
    const std::string fix = fix_for_silence(greeting);
    if (fix.empty()) {
      return check.fail(detail, closed.find("clock") != std::string::npos
                                    ? "sudo timedatectl set-ntp true"
                                    : fmt::format("{}  # if that is the right address, run sherd doctor on {}",
                                                  readdress, peer.name));
    }
    // A firewall may rightly keep this node from a peer that it never dials.
    return needs.byzantine || admission.dials(peer)
               ? check.fail(detail, fix)
               : check.warn(detail + "; it is the one that dials, so a firewall may do no harm", fix);
  }
  // Only the greeting of a peer would show more, and that would cut the running node off.
  if (needs.byzantine) return check.ok(where + " accepts this node's certificate");
  const auto* hello = std::get_if<Hello>(&*greeting.answer);
  if (hello == nullptr) return check.fail(where + ": it did not say hello", readdress);
  const std::string objection = admission.objection(*hello, *identity);
  if (objection.empty()) return check.ok(where + " accepts this node's certificate, and describes the same cluster");
  check.fail(fmt::format("{}: {}", where, objection),
             hello->understood()
                 ? "diff CLUSTER_FOLDER/admin/cluster.toml node.toml  # on both hosts; restore the tables that differ"
                 : "git pull && scripts/test  # on the host with the older build");
}

void judge(const Needs& needs, const std::string& where, const Address& host, const PathMeasurement& path,
           const Check& check) {
  using Outcome = PathMeasurement::Outcome;
  const size_t mtu = needs.port.mtu;
  if (path.outcome == Outcome::carries) return check.ok(fmt::format("packets of {} bytes reach {}", mtu, where));
  if (path.outcome == Outcome::silent) {
    return check.warn(
        fmt::format("{} answers no probe, so it is unknown whether packets of {} bytes reach it", where, mtu),
        fmt::format("sudo nft insert rule inet filter input {} type echo-request accept  # on {}",
                    host.ipv6 ? "icmpv6" : "icmp", host.host_text()));
  }
  std::string detail = fmt::format("data.mtu is {}, and the path to {} {}", mtu, where,
                                   path.limit ? fmt::format("carries {}", *path.limit) : "carries less");
  if (path.outcome == Outcome::swallows) detail += " and drops larger packets without a word";
  const size_t usable = path.limit.value_or(mtu > 1500 ? 1500 : limits::least_mtu);
  const std::string fix = usable >= limits::least_mtu && usable < mtu
                              ? needs.start_with(fmt::format("data.mtu={}", usable))
                              : fmt::format("sudo ip link set INTERFACE mtu {}  # on the narrowest link", mtu);
  // Peers' data addresses are not in the file. Where this node has a network just for data, they probably do too.
  if (needs.port.address.host == needs.control_address.host || needs.port.address.host == needs.control_listen.host) {
    return check.fail(detail, fix);
  }
  check.warn(detail + "; that is its control address, and data may take another way", fix);
}

}  // namespace

void check_peers(const NodeConfig& node, const Needs& needs, Duration timeout, Findings& findings) {
  const SystemClock clock;
  EventLoop loop(clock);
  const std::unique_ptr<ControlNetwork> network = open_tls_network(node.credentials, std::nullopt, loop);
  Greetings greetings;
  const Charter charter = charter_of(node);
  for (const Member* peer : peers_of(charter, node.self)) greetings.all.emplace_back(charter, *peer, *network);
  loop.add(greetings);
  const Instant deadline = clock.now() + timeout;
  while (!greetings.settled() && clock.now() < deadline) loop.turn(deadline - clock.now());
  for (Greeting& greeting : greetings.all)
    judge(Admission(charter, node.self), needs, greeting, timeout, Check(findings, "peer"));
}

void check_paths(const NodeConfig& node, const Needs& needs, Duration timeout, Findings& findings) {
  const Check check(findings, "path mtu");
  if (node.port.driver != PortDriver::udp && node.port.driver != PortDriver::af_xdp) {
    return check.skip("the kernel cannot send through this driver's port; before binding, try --set data.driver=udp");
  }
  if (!node.port.network_namespace.empty()) {
    return check.skip("the peers' addresses in the data port's namespace are not in this file");
  }
  struct Path {
    std::vector<std::string> peers;
    std::future<PathMeasurement> measurement;
  };
  std::map<Address, Path> paths;
  const Charter charter = charter_of(node);
  for (const Member* peer : peers_of(charter, node.self)) {
    Address address;
    try {
      address = resolve(charter.posting(peer->id).control);
    } catch (const Error& error) {
      check.skip(error.what());
      continue;
    }
    Path& path = paths[{.ipv6 = address.ipv6, .host = address.host}];
    if (path.peers.empty())
      path.measurement = std::async(std::launch::async, measure_path, address, node.port.mtu, timeout);
    path.peers.push_back(peer->name);
  }
  for (auto& [host, path] : paths) {
    judge(needs, fmt::format("{} ({})", host.host_text(), join(path.peers)), host, path.measurement.get(), check);
  }
}

}  // namespace sherd::cli::doctor
