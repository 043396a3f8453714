#include "cli/cluster_folder.hpp"

#include "base/error.hpp"
#include "link/tls/certificates.hpp"
#include "node/config/node_template.hpp"

namespace sherd::cli {

namespace fs = std::filesystem;

void require_free_name(const std::string& member) {
  for (const char* taken : {cluster_files::admin_folder, cluster_files::authority_folder, cluster_files::password,
                            cluster_files::recovery_kit}) {
    if (member == taken) throw Error("a node cannot be named {}: the cluster's folder has a file of that name", member);
  }
}

bool may_exist(const fs::path& file) {
  std::error_code error;
  return fs::exists(file, error) || error;
}

fs::path admin_config_file(const fs::path& folder) {
  for (const fs::path& place : {folder / cluster_files::admin_folder, folder}) {
    if (may_exist(place / admin_files::configuration)) return place / admin_files::configuration;
  }
  throw Error("{} is not a cluster's folder: it has no {}/{}. `sherd init` makes one", folder.string(),
              cluster_files::admin_folder, admin_files::configuration);
}

AdminConfig open_cluster(const fs::path& folder) { return load_admin_config(admin_config_file(folder)); }

fs::path later_bundle(const fs::path& folder, const std::string& name, Epoch joined) {
  return folder / fmt::format("{}-e{}", name, joined.value);
}

fs::path node_config_file(const fs::path& folder, const Member& member) {
  std::error_code ignored;
  for (const fs::path& bundle : fs::directory_iterator(folder, ignored)) {
    const fs::path certificate = bundle / node_files::certificate;
    if (!bundle.filename().string().starts_with(member.name + "-e") || !fs::exists(certificate, ignored)) continue;
    if (read_holder(certificate).folder == member.folder) return bundle / node_files::configuration;
  }
  return folder / member.name / node_files::configuration;
}

}  // namespace sherd::cli
