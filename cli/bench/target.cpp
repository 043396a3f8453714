#include "cli/bench/target.hpp"

#include <ifaddrs.h>
#include <netinet/in.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/error.hpp"
#include "cli/cluster_folder.hpp"
#include "cli/console.hpp"
#include "cli/status.hpp"
#include "link/tls/resolver.hpp"
#include "node/config/node_config.hpp"
#include "node/config/node_template.hpp"
#include "node/config/spellings.hpp"
#include "node/config/text_file.hpp"
#include "protocol/quorums.hpp"

namespace sherd::cli::bench {
namespace {

namespace fs = std::filesystem;

constexpr Duration status_timeout = 1s;

bool is_on_this_host(const Address& address) {
  if (address.is_loopback()) return true;
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) throw Error("cannot list this host's addresses: {}", describe_errno(errno));
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(list, freeifaddrs);
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != address.family()) continue;
    sockaddr_storage storage{};
    std::memcpy(&storage, entry->ifa_addr, address.ipv6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in));
    if (Address::from_socket(storage).host == address.host) return true;
  }
  return false;
}

/// Nothing if the node's folder has been moved to its own host.
std::optional<Endpoint> endpoint_of(const fs::path& folder, const NodeReport& node) {
  const fs::path file =
      node.member.id == recovery_seat ? folder / node_files::configuration : node_config_file(folder, node.member);
  if (std::error_code error; !fs::exists(file, error) && !error) return std::nullopt;
  const NodeConfig config = load_node_config(file, {}, Names::left);
  if (!config.resp_address) return std::nullopt;
  Address address = *config.resp_address;
  // It listens everywhere, and so also where its control port is.
  if (address.host == Address{}.host) {
    const Address control = resolve(node.address);
    address = {control.ipv6, control.host, address.port};
  }
  if (config.client_security.tls) {
    throw Error(
        R"({} serves clients over TLS, which `sherd bench` does not speak. Start it with --set resp.tls=waived)",
        node.member.name);
  }
  return Endpoint{address, config.sidecar.password, node.member.name};
}

std::string layout_of(const ClusterReport& report) {
  const Cluster& cluster = report.cluster;
  const Quorums quorums(cluster);
  const NodeReport* leader = report.leader();
  return fmt::format("{} trusted and {} untrusted, {} up; threshold {}, {}, quorums of {} and {}; {}",
                     cluster.trusted().size(), cluster.members.size() - cluster.trusted().size(), report.nodes_up(),
                     cluster.threshold, spell(config::schemes, cluster.scheme), quorums.q1_size(), quorums.q2_size(),
                     leader != nullptr ? fmt::format("{} leads, on {}", leader->member.name,
                                                     printable(leader->status->port, limits::name_bytes))
                                       : "no leader yet");
}

Target find_in_cluster(const TargetFlags& flags) {
  const ClusterReport report = ask_cluster(open_cluster(flags.cluster), status_timeout);
  Target target{.layout = layout_of(report), .status_json = format_json(report)};
  std::string names;
  bool named = false;
  bool out_of_reach = false;
  for (const NodeReport& node : report.nodes) {
    if (!node.member.trusted || report.is_fenced(node.member)) continue;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", node.member.name);
    if (!flags.node.empty() && flags.node != node.member.name) continue;
    named = true;
    const std::optional<Endpoint> endpoint = endpoint_of(flags.cluster, node);
    if (!endpoint) continue;
    // Whatever has that port here is not the node, and must get neither the password nor the load.
    if (endpoint->address.is_loopback() && !is_on_this_host(resolve(node.address))) {
      complain(fmt::format("skipping {}, which is at {} and serves clients only on that host's {}", node.member.name,
                           node.address.host, endpoint->address.text()));
      out_of_reach = true;
      continue;
    }
    target.endpoints.insert(&node == report.leader() ? target.endpoints.begin() : target.endpoints.end(), *endpoint);
  }
  if (!named) throw Error("--node {} is not a trusted node of this cluster. Those are: {}", flags.node, names);
  if (target.endpoints.empty() && out_of_reach) {
    throw Error(
        "no Redis port can be reached from this host. Run this on the node's host, change its resp.address, or give "
        "--address and --password-file");
  }
  if (target.endpoints.empty()) {
    throw Error("{} has no node.toml of {}, so the Redis port is unknown. Give --address and --password-file",
                flags.cluster.string(), flags.node.empty() ? "a trusted node" : flags.node);
  }
  return target;
}

}  // namespace

Target find_target(const TargetFlags& flags) {
  Target target = flags.addresses.empty() ? find_in_cluster(flags) : Target{};
  for (const Address& address : flags.addresses) target.endpoints.push_back({address});
  if (flags.password_file) {
    const std::string password = read_password_file(*flags.password_file);
    for (Endpoint& endpoint : target.endpoints) endpoint.password = password;
  }
  return target;
}

std::string describe_endpoints(const Target& target) {
  std::string text;
  for (const Endpoint& endpoint : target.endpoints) {
    text += (text.empty() ? "" : ", then ") + endpoint.address.text();
    if (!endpoint.name.empty()) text += " (" + endpoint.name + ")";
  }
  return text;
}

std::string spell_flags(const TargetFlags& flags) {
  std::string addresses;
  for (const Address& address : flags.addresses) addresses += (addresses.empty() ? "" : ",") + address.text();
  std::string text =
      addresses.empty() ? "--cluster " + shell_word(flags.cluster.string()) : "--address " + shell_word(addresses);
  if (flags.password_file) text += " --password-file " + shell_word(flags.password_file->string());
  return text;
}

}  // namespace sherd::cli::bench
