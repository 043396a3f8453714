#include "cli/new_files.hpp"

#include "base/randomness.hpp"
#include "cli/cluster_folder.hpp"
#include "controlplane/disk/folder_device.hpp"
#include "controlplane/log/data_folder.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;
using Access = StagedFolder::Access;
using PasswordBytes = std::array<uint8_t, 24>;

}  // namespace

void add_node(StagedFolder& staged, const fs::path& home, const ClusterDescription& description, const NewNode& node,
              Roots roots, const Credential& own) {
  staged.add_file(home / node_files::configuration, format_node_config(description, node), Access::ordinary);
  staged.add_file(home / node_files::authority, roots.authority, Access::ordinary);
  staged.add_file(home / node_files::recovery_root, roots.recovery, Access::ordinary);
  staged.add_file(home / node_files::certificate, own.certificate, Access::ordinary);
  staged.add_file(home / node_files::key, own.key, Access::secret);

  const SystemClock clock;
  EventLoop loop(clock);
  format_folder(*open_folder(staged.add_folder(home / node_files::data_folder), loop),
                FolderIdentity{description.cluster, node.self});
}

void add_admin(StagedFolder& staged, const ClusterDescription& description, const std::optional<Address>& recovered,
               Roots roots, const Credential& issuer) {
  const fs::path home = cluster_files::admin_folder;
  const Credential own = issue_certificate(issuer, {Authority::administrator, "admin"});
  staged.add_folder(home);
  staged.add_file(home / admin_files::configuration, format_admin_config(description, recovered), Access::ordinary);
  staged.add_file(home / admin_files::authority, roots.authority, Access::ordinary);
  staged.add_file(home / admin_files::recovery_root, roots.recovery, Access::ordinary);
  staged.add_file(home / admin_files::certificate, own.certificate, Access::ordinary);
  staged.add_file(home / admin_files::key, own.key, Access::secret);
}

std::string new_password_file() { return to_hex(SystemRandomness().draw<PasswordBytes>()) + "\n"; }

}  // namespace sherd::cli
