#include "node/config/admin_config.hpp"

#include <fmt/core.h>

#include "node/config/text_file.hpp"

namespace sherd {
namespace {

std::string format(const AdminConfig& admin, const std::filesystem::path& folder) {
  const auto line = [&](std::string_view key, const std::filesystem::path& file) {
    const std::filesystem::path inside =
        std::filesystem::absolute(file).lexically_relative(std::filesystem::absolute(folder));
    return fmt::format("{} = {}\n", key, config::quote(inside.string()));
  };
  const TlsFiles& files = admin.credentials;
  std::string text =
      "# How the sherd command reaches this cluster. Paths are relative to this file.\n\n[credentials]\n";
  text += line("authority", files.authority) + line("certificate", files.certificate) + line("key", files.key);
  if (files.recovery_root) text += line("recovery_root", *files.recovery_root);
  if (admin.recovered) text += fmt::format("\n[recovered]\ncontrol = \"{}\"\n", admin.recovered->text());
  return text + "\n" + format_cluster_description(admin.description);
}

}  // namespace

AdminConfig load_admin_config(const std::filesystem::path& file) {
  const config::Document document(
      file, with_cluster_tables(
                {{"credentials", {"authority", "certificate", "key", "recovery_root"}}, {"recovered", {"control"}}}));
  const config::Section files = document.section("credentials");
  const config::Section recovered = document.section("recovered");
  AdminConfig admin{read_cluster_description(document),
                    {files.path("authority"), files.path("certificate"), files.path("key")}};
  if (recovered.exists() && admin.description.cluster.is_byzantine())
    recovered.refuse("", "a Byzantine cluster has no recovered node. Remove this table");
  if (recovered.exists() || files.has("recovery_root")) admin.credentials.recovery_root = files.path("recovery_root");
  if (recovered.exists()) admin.recovered = recovered.reachable_address("control");
  return admin;
}

std::string format_admin_config(const ClusterDescription& description, const std::optional<Address>& recovered) {
  TlsFiles files{admin_files::authority, admin_files::certificate, admin_files::key};
  if (!description.cluster.is_byzantine()) files.recovery_root = admin_files::recovery_root;
  return format({description, files, recovered}, ".");
}

void save_admin_config(const std::filesystem::path& file, const AdminConfig& admin) {
  replace_file(file, format(admin, std::filesystem::absolute(file).parent_path()), FileAccess::ordinary);
}

}  // namespace sherd
