#include "node/config/admin_config.hpp"

#include <fmt/core.h>

namespace sherd {

AdminConfig load_admin_config(const std::filesystem::path& file) {
  const config::Document document(file, with_cluster_tables({{"credentials", {"authority", "certificate", "key"}}}));
  const config::Section files = document.section("credentials");
  return {read_cluster_description(document), {files.path("authority"), files.path("certificate"), files.path("key")}};
}

std::string format_admin_config(const ClusterDescription& description) {
  return fmt::format(R"(# How the sherd command reaches this cluster. Paths are relative to this file.

[credentials]
authority = "{}"
certificate = "{}"
key = "{}"

{})",
                     admin_files::authority, admin_files::certificate, admin_files::key,
                     format_cluster_description(description));
}

}  // namespace sherd
