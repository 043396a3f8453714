#include "cli/new_files.hpp"

#include <set>

#include "base/randomness.hpp"
#include "cli/cluster_folder.hpp"
#include "client/dealer/council_file.hpp"
#include "controlplane/disk/folder_device.hpp"
#include "controlplane/epochs/tenure.hpp"
#include "controlplane/log/data_folder.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;
using PasswordBytes = std::array<uint8_t, 24>;

void add_roots(StagedFolder& staged, const fs::path& home, const Roots& roots) {
  staged.add_file(home / node_files::authority, roots.authority, FileAccess::ordinary);
  if (roots.constitution.empty()) {
    staged.add_file(home / node_files::recovery_root, roots.recovery, FileAccess::ordinary);
  } else {
    staged.add_file(home / dealer::council_files::constitution, roots.constitution, FileAccess::ordinary);
  }
}

}  // namespace

Identity identity_of(const Member& member, Epoch joined) {
  return {authority_of(member), member.name, member.folder, joined};
}

std::vector<std::string> client_hosts(const ClusterDescription& description, const NewNode& node) {
  if (!node.resp_address) return {};
  std::set<std::string> hosts{"localhost", "127.0.0.1", "::1", description.control_addresses.at(node.self).host};
  if (node.resp_address->host != Address{}.host) hosts.insert(node.resp_address->host_text());
  return {hosts.begin(), hosts.end()};
}

void add_credentials(StagedFolder& staged, const fs::path& home, const Roots& roots, const Credential& own) {
  add_roots(staged, home, roots);
  staged.add_file(home / node_files::certificate, own.certificate, FileAccess::ordinary);
  staged.add_file(home / node_files::key, own.key, FileAccess::secret);
}

fs::path add_node(StagedFolder& staged, const fs::path& home, const ClusterDescription& description,
                  const NewNode& node, const Roots& roots, const Credential& own) {
  staged.add_file(home / node_files::configuration, format_node_config(description, node), FileAccess::ordinary);
  add_credentials(staged, home, roots, own);
  fs::path data = staged.add_folder(home / node_files::data_folder);
  format_data_folder(data, description.cluster, node.self);
  return data;
}

void format_data_folder(const fs::path& data, const Cluster& cluster, NodeId self) {
  const SystemClock clock;
  EventLoop loop(clock);
  const std::unique_ptr<BlockDevice> folder = open_folder(data, loop);
  if (cluster.epoch == Epoch(1)) {
    format_folder(*folder, FolderIdentity{cluster, self});
  } else {
    format_joining_folder(*folder, cluster.id, cluster.member(self).folder);
  }
}

void add_admin(StagedFolder& staged, const ClusterDescription& description, const std::optional<Address>& recovered,
               const Roots& roots, const Credential& own) {
  const fs::path home = cluster_files::admin_folder;
  staged.add_folder(home);
  staged.add_file(home / admin_files::configuration, format_admin_config(description, recovered), FileAccess::ordinary);
  add_roots(staged, home, roots);
  staged.add_file(home / admin_files::certificate, own.certificate, FileAccess::ordinary);
  staged.add_file(home / admin_files::key, own.key, FileAccess::secret);
}

std::string new_password_file() { return to_hex(SystemRandomness().draw<PasswordBytes>()) + "\n"; }

}  // namespace sherd::cli
