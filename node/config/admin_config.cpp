#include "node/config/admin_config.hpp"

#include <fmt/core.h>

namespace sherd {

AdminConfig load_admin_config(const std::filesystem::path& file) {
  const config::Document document(
      file, with_cluster_tables(
                {{"credentials", {"authority", "certificate", "key", "recovery_root"}}, {"recovered", {"control"}}}));
  const config::Section files = document.section("credentials");
  const config::Section recovered = document.section("recovered");
  AdminConfig admin{read_cluster_description(document),
                    {files.path("authority"), files.path("certificate"), files.path("key")}};
  if (recovered.exists() || files.has("recovery_root")) admin.credentials.recovery_root = files.path("recovery_root");
  if (recovered.exists()) admin.recovered = recovered.reachable_address("control");
  return admin;
}

std::string format_admin_config(const ClusterDescription& description, const std::optional<Address>& recovered) {
  const std::string seat = recovered ? fmt::format("[recovered]\ncontrol = \"{}\"\n\n", recovered->text()) : "";
  return fmt::format(R"(# How the sherd command reaches this cluster. Paths are relative to this file.

[credentials]
authority = "{}"
certificate = "{}"
key = "{}"
recovery_root = "{}"

{}{})",
                     admin_files::authority, admin_files::certificate, admin_files::key, admin_files::recovery_root,
                     seat, format_cluster_description(description));
}

}  // namespace sherd
