#include "cli/resp_ports.hpp"

#include <ifaddrs.h>
#include <netinet/in.h>

#include <cerrno>
#include <cstring>
#include <memory>

#include "base/error.hpp"
#include "cli/cluster_folder.hpp"
#include "cli/cluster_kind.hpp"
#include "cli/console.hpp"
#include "cli/status.hpp"
#include "link/tls/resolver.hpp"
#include "node/config/node_config.hpp"
#include "node/config/node_template.hpp"

namespace sherd::cli {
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

/// A name that cannot be looked up just now is taken for another host's.
bool is_on_this_host(const Endpoint& endpoint) {
  try {
    return is_on_this_host(resolve(endpoint));
  } catch (const Error&) {
    return false;
  }
}

/// `host` stands in if the node listens everywhere.
std::optional<RespPort> port_in(const fs::path& file, const std::string& name, const std::string& host) {
  const NodeConfig config = load_node_config(file, {}, Names::left);
  if (!config.resp_address) return std::nullopt;
  RespPort port{name, *config.resp_address, config.sidecar.password, config.client_security.tls};
  if (config.resp_address->host == Address{}.host) port.address.host = host;
  if (port.tls && config.client_security.certificate == config.credentials.certificate) {
    port.authority = fs::absolute(config.credentials.authority);
  }
  return port;
}

/// Nothing if the node's folder has been moved to its own host.
std::optional<RespPort> port_of(const fs::path& folder, const NodeReport& node) {
  const fs::path file =
      node.member.id == recovery_seat ? folder / node_files::configuration : node_config_file(folder, node.member);
  return may_exist(file) ? port_in(file, node.member.name, node.address.host) : std::nullopt;
}

std::vector<RespPort> ports_in(const fs::path& folder, std::string_view command) {
  const fs::path own = folder / node_files::configuration;
  if (may_exist(own) && !may_exist(folder / cluster_files::admin_folder)) {
    if (const std::optional<RespPort> port = port_in(own, folder.string(), "localhost")) return {*port};
    throw Error("{} is an untrusted node's folder, and that serves no clients", folder.string());
  }
  const AdminConfig admin = open_cluster(folder);
  require_fit(command, admin.description.cluster);
  return find_resp_ports(folder, ask_cluster(admin, status_timeout), "", "Give --cluster a trusted node's own folder");
}

}  // namespace

std::vector<RespPort> find_resp_ports(const fs::path& folder, const ClusterReport& report, const std::string& node,
                                      std::string_view advice) {
  std::vector<RespPort> ports;
  std::string names;
  bool named = false;
  bool out_of_reach = false;
  for (const NodeReport& each : report.nodes) {
    if (!each.member.trusted || report.is_fenced(each.member)) continue;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", each.member.name);
    if (!node.empty() && node != each.member.name) continue;
    named = true;
    const std::optional<RespPort> port = port_of(folder, each);
    if (!port) continue;
    // Whatever has that port here is not the node, and must get neither the password nor the data.
    if (port->address.is_loopback() && !is_on_this_host(each.address)) {
      complain(fmt::format("skipping {}, which is at {} and serves clients only on that host's {}", each.member.name,
                           each.address.host, port->address.text()));
      out_of_reach = true;
      continue;
    }
    ports.insert(&each == report.leader() ? ports.begin() : ports.end(), *port);
  }
  if (!named && !node.empty())
    throw Error("--node {} is not a trusted node of this cluster. Those are: {}", node, names);
  if (!named) {
    throw Error(
        "a recovery has shut out every trusted node of {}. Give --cluster the folder that `sherd recover` wrote",
        folder.string());
  }
  if (ports.empty() && out_of_reach) {
    throw Error(
        "no Redis port can be reached from this host. Run this on the node's host, or change its resp.address. {} "
        "instead",
        advice);
  }
  if (ports.empty()) {
    throw Error("{} has no node.toml of {}, so the Redis port is unknown. {}", folder.string(),
                node.empty() ? "a trusted node" : node, advice);
  }
  return ports;
}

ClusterAccess find_cluster_access(const fs::path& folder, std::string_view command) {
  ClusterAccess access;
  for (const RespPort& port : ports_in(folder, command)) {
    access.addresses +=
        fmt::format("{}{}{}", access.addresses.empty() ? "" : ",", port.tls ? "tls://" : "", port.address.text());
    if (!access.password) access.password = port.password;
    if (access.tls_authority.empty()) access.tls_authority = port.authority;
  }
  return access;
}

}  // namespace sherd::cli
