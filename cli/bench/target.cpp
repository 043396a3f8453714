#include "cli/bench/target.hpp"

#include "base/error.hpp"
#include "cli/cluster_folder.hpp"
#include "cli/cluster_kind.hpp"
#include "cli/console.hpp"
#include "cli/resp_ports.hpp"
#include "cli/status.hpp"
#include "link/tls/resolver.hpp"
#include "node/config/spellings.hpp"
#include "node/config/text_file.hpp"
#include "protocol/quorums.hpp"

namespace sherd::cli::bench {
namespace {

constexpr Duration status_timeout = 1s;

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
  const AdminConfig admin = open_cluster(flags.cluster);
  require_fit("bench", admin.description.cluster);
  const ClusterReport report = ask_cluster(admin, status_timeout);
  Target target{.layout = layout_of(report), .status_json = format_json(report)};
  for (const RespPort& port :
       find_resp_ports(flags.cluster, report, flags.node, "Give --address and --password-file")) {
    if (port.tls) {
      throw Error(
          R"({} serves clients over TLS, which `sherd bench` does not speak. Start it with --set resp.tls=waived)",
          port.name);
    }
    target.endpoints.push_back({resolve(port.address), port.password, port.name});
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
