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
  /// With the seeds, the tenant, the password, and the council of a Byzantine cluster.
  Settings settings;
};

bool is_bundle(const std::filesystem::path& folder);
/// Throws an Error that names the file.
Bundle read_bundle(const std::filesystem::path& folder);

/// That of the constitution in a folder, or null if it has none. Throws an Error that names the file, also if a seat is
/// not among the seeds.
std::shared_ptr<const byzantine::Council> read_council(const std::filesystem::path& folder,
                                                       const std::vector<Seed>& seeds);
/// Throws Error.
void check_keyspace_name(std::string_view name);
/// With no size, that of the Paillier key stays as it is. Throws Error.
void choose_replica(Settings& settings, std::string_view name, std::optional<unsigned> paillier_bits);

}  // namespace sherd::dealer
