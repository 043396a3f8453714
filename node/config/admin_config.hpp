// What the CLI needs to reach a cluster as its administrator: a cluster.toml, with credentials beside it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "link/tls/tls_network.hpp"
#include "node/config/cluster_description.hpp"

namespace sherd {

namespace admin_files {
inline constexpr const char* configuration = "cluster.toml";
inline constexpr const char* authority = "ca.crt";
inline constexpr const char* certificate = "admin.crt";
inline constexpr const char* key = "admin.key";
inline constexpr const char* recovery_root = "recovery-root.crt";
}  // namespace admin_files

struct AdminConfig {
  ClusterDescription description;
  TlsFiles credentials;
  /// The control address of the recovered node, in a folder that `sherd recover` made.
  std::optional<Address> recovered;

  /// The serial numbers that were revoked from here.
  std::filesystem::path revoked_file() const { return credentials.certificate.parent_path() / "revoked"; }
};

/// Throws an Error that names the file, the line and the key.
AdminConfig load_admin_config(const std::filesystem::path& file);
std::string format_admin_config(const ClusterDescription& description, const std::optional<Address>& recovered = {});
/// Replaces the file that it was loaded from.
void save_admin_config(const std::filesystem::path& file, const AdminConfig& admin);

}  // namespace sherd
