#include "cli/cluster_folder.hpp"

#include "base/error.hpp"
#include "node/config/node_template.hpp"

namespace sherd::cli {

AdminConfig open_cluster(const std::filesystem::path& folder) {
  for (const std::filesystem::path& place : {folder / cluster_files::admin_folder, folder}) {
    const std::filesystem::path file = place / admin_files::configuration;
    // A file that we may not look at is tried, so that the error says that.
    std::error_code error;
    if (std::filesystem::exists(file, error) || error) return load_admin_config(file);
  }
  throw Error("{} is not a cluster's folder: it has no {}/{}. `sherd init` makes one", folder.string(),
              cluster_files::admin_folder, admin_files::configuration);
}

std::filesystem::path node_config_file(const std::filesystem::path& folder, const Member& member) {
  return folder / member.name / node_files::configuration;
}

}  // namespace sherd::cli
