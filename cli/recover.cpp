#include "cli/recover.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "base/error.hpp"
#include "base/randomness.hpp"
#include "cli/authority.hpp"
#include "cli/cluster_folder.hpp"
#include "cli/cluster_kind.hpp"
#include "cli/console.hpp"
#include "cli/init_flags.hpp"
#include "cli/new_files.hpp"
#include "node/config/recovery_kit.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

constexpr Address loopback{.host = {127, 0, 0, 1}};

/// The random part makes it new. The time comes first because a fence shuts out every lesser name.
std::string new_name() {
  const auto milliseconds = static_cast<uint64_t>(std::chrono::system_clock::now().time_since_epoch() / 1ms);
  return fmt::format("r-{:011x}-{:016x}", milliseconds, SystemRandomness().draw<uint64_t>());
}

Address port_on(Address host, Band band, const RecoverOptions& options) {
  host.port = static_cast<uint16_t>(options.base_port.value_or(default_base_port) + static_cast<uint16_t>(band));
  return host;
}

std::string names_of(const Cluster& cluster, NodeSet nodes) {
  std::vector<std::string_view> names;
  for (const NodeId node : nodes) names.emplace_back(cluster.member(node).name);
  return fmt::to_string(fmt::join(names, ", "));
}

void require_quorums_without_site(const Cluster& cluster) {
  if (survives_site_loss(cluster)) return;
  throw Error(
      "this cluster's untrusted nodes ({} of {} voters) make no quorum by themselves, so a recovered node could never "
      "lead. Rescue the data with `sherd salvage` and the data folders of {} or more, and load it into a new cluster",
      (cluster.voters() - cluster.trusted()).size(), cluster.voters().size(), count_of(cluster.threshold, "node"));
}

void move_members(ClusterDescription& description, const std::vector<MovedMember>& moves) {
  const Cluster& cluster = description.cluster;
  for (const MovedMember& moved : moves) {
    const auto member = std::ranges::find(cluster.members, moved.name, &Member::name);
    if (member == cluster.members.end()) {
      throw Error("--member {}: the kit has no such member. They are {}", moved.name,
                  names_of(cluster, cluster.everyone()));
    }
    description.control_addresses[member->id] = moved.control;
  }
  std::map<Endpoint, NodeId> owners;
  for (const auto& [node, address] : description.control_addresses) {
    if (const auto [owner, fresh] = owners.emplace(address, node); !fresh) {
      throw Error("{} would both be at {}. Give one of them another address with --member",
                  names_of(cluster, {owner->second, node}), address.text());
    }
  }
}

/// These mistakes would otherwise show only as a node that never leads.
void require_paths_to_voters(const ClusterDescription& description, const NewNode& node) {
  for (const Member& member : description.cluster.members) {
    if (member.trusted) continue;
    const Endpoint& address = description.control_addresses.at(member.id);
    if (node.data_address.is_loopback() && !address.is_loopback()) {
      throw Error(
          "{} is at {}, so it cannot send to this host's loopback. Give --host an address of this host that it can "
          "reach",
          member.name, address.text());
    }
    if (address.numeric() == node.control_address || address.numeric() == node.resp_address) {
      throw Error("{} is {}'s control address. Choose another --base-port", address.text(), member.name);
    }
  }
}

void write_folder(const RecoverOptions& options, const RecoveryKit& kit, const NewNode& node, const std::string& name) {
  StagedFolder staged(options.folder);
  const Roots roots{kit.authority, kit.root.certificate};
  add_node(staged, "", kit.description, node, roots, issue_certificate(kit.root, {Authority::recovered_node, name}));
  add_admin(staged, kit.description, node.control_address, roots,
            issue_certificate(kit.root, {Authority::administrator, "admin"}));
  AuthorityFolder::add_next(staged, Issuer::succeeding(kit.root, "", kit.description.cluster.id));
  if (node.has_password) staged.add_file(node_files::password, new_password_file(), FileAccess::secret);
  staged.commit();
}

std::string describe_takeover(const ClusterDescription& description) {
  const Cluster& cluster = description.cluster;
  std::string text = "It will rebuild the data from:\n";
  const NodeSet untrusted = cluster.voters() - cluster.trusted();
  for (const NodeId node : untrusted) {
    text += fmt::format("  {} at {}\n", cluster.member(node).name, description.control_addresses.at(node).text());
  }
  const size_t failures = failures_survived_after_site_loss(cluster);
  return text + fmt::format(
                    "\nStarting it shuts out {} and any node recovered earlier FOR GOOD, even if they still run.\n"
                    "The cluster then survives {} among its {}, and serves only while this node runs.",
                    names_of(cluster, cluster.trusted()),
                    failures == 0 ? "no failure" : "any " + count_of(failures, "failure"),
                    count_of(untrusted.size(), "untrusted node"));
}

}  // namespace

Outcome run_recover(const RecoverOptions& options) {
  const std::filesystem::path beside =
      options.kit.parent_path() / cluster_files::admin_folder / admin_files::configuration;
  if (!may_exist(options.kit) && may_exist(beside))
    require_fit("recover", load_admin_config(beside).description.cluster);
  RecoveryKit kit = load_recovery_kit(options.kit);
  require_quorums_without_site(kit.description.cluster);
  move_members(kit.description, options.moved);
  const Address host = options.host.value_or(loopback);
  const Address resp = port_on(loopback, Band::resp, options);
  const NewNode node{
      recovery_seat,        port_on(host, Band::data, options),    resp,
      !options.no_password, port_on(host, Band::control, options), port_on(loopback, Band::metrics, options)};
  require_paths_to_voters(kit.description, node);
  const std::string name = new_name();
  write_folder(options, kit, node, name);

  const auto word = [](const fs::path& path) { return shell_word(path.string()); };
  const std::string login =
      options.no_password ? "" : fmt::format("REDISCLI_AUTH=$(cat {}) ", word(options.folder / node_files::password));
  std::string text =
      fmt::format(R"(Laid out {} for the recovered node {}. The cluster is not changed yet.
{}

  Start it:      sherd-node --config {}
  Watch it:      sherd status --cluster {}
  Then connect:  {}redis-cli -p {}

Take the kit off this host again: it can still take the cluster over.)",
                  options.folder.string(), name, describe_takeover(kit.description),
                  word(options.folder / node_files::configuration), word(options.folder), login, resp.port);
  return {std::move(text), {{"folder", options.folder.string()}, {"name", name}, {"resp", resp.text()}}};
}

}  // namespace sherd::cli
