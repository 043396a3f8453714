// A tenant's bundle: the folder that holds all that one of its dealers needs.
#pragma once

#include <filesystem>

#include "client/dealer/settings.hpp"
#include "link/tls/tls_network.hpp"

namespace sherd::dealer {

namespace bundle_files {
inline constexpr const char* authority = "ca.crt";
inline constexpr const char* certificate = "tenant.crt";
inline constexpr const char* key = "tenant.key";
/// Lines of `NAME HOST:PORT`. Blank ones, and those that start with #, are skipped.
inline constexpr const char* nodes = "nodes";
/// Optional.
inline constexpr const char* password = "password";
}  // namespace bundle_files

struct Bundle {
  TlsFiles tls;
  /// With the seeds, the tenant and the password.
  Settings settings;
};

bool is_bundle(const std::filesystem::path& folder);
/// Throws an Error that names the file.
Bundle read_bundle(const std::filesystem::path& folder);

}  // namespace sherd::dealer
