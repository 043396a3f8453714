#include "cli/dealer/access.hpp"

#include "base/error.hpp"
#include "cli/cluster_folder.hpp"
#include "cli/console.hpp"
#include "node/config/credential_files.hpp"
#include "node/config/text_file.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> find_password(const fs::path& folder) {
  fs::path file = folder / cluster_files::password;
  // An admin folder that is still in its cluster's.
  std::error_code ignored;
  if (!may_exist(file) && fs::equivalent(folder, folder / ".." / cluster_files::admin_folder, ignored)) {
    file = folder / ".." / cluster_files::password;
  }
  return may_exist(file) ? std::optional(read_password_file(file)) : std::nullopt;
}

}  // namespace

std::unique_ptr<TlsNetwork> DealerAccess::open_network(EventLoop& loop) const {
  std::unique_ptr<TlsNetwork> network = open_tls_network(bundle.tls, std::nullopt, loop);
  if (!revoked.empty()) network->reload(revoked);
  return network;
}

DealerAccess find_dealer_access(const fs::path& folder, const std::string& tenant) {
  if (!tenant.empty()) dealer::check_keyspace_name(tenant);
  if (dealer::is_bundle(folder)) {
    dealer::Bundle bundle = dealer::read_bundle(folder);
    // There, the access rules decide.
    if (!tenant.empty() && bundle.settings.council) bundle.settings.tenant = tenant;
    if (tenant.empty() || tenant == bundle.settings.tenant) return {std::move(bundle)};
    throw Error("{} is the bundle of tenant {}, and cannot act for {}", shell_word(folder.string()),
                bundle.settings.tenant, tenant);
  }
  const AdminConfig admin = open_cluster(folder);
  dealer::Settings settings{.password = find_password(folder)};
  if (!tenant.empty()) settings.tenant = tenant;
  for (const Member& member : admin.description.cluster.members) {
    if (member.votes()) settings.seeds.push_back({member.name, admin.description.control_addresses.at(member.id)});
  }
  settings.council = dealer::read_council(admin_config_file(folder).parent_path(), settings.seeds);
  return {{admin.credentials, std::move(settings)}, load_serials(admin.revoked_file())};
}

}  // namespace sherd::cli
