// The folder that `sherd init` lays out: what is where in it, and how the other commands open it.
#pragma once

#include <filesystem>

#include "node/config/admin_config.hpp"

namespace sherd::cli {

namespace cluster_files {
inline constexpr const char* admin_folder = "admin";
inline constexpr const char* authority_folder = "authority";
inline constexpr const char* password = "password";
inline constexpr const char* recovery_kit = "recovery-kit";
}  // namespace cluster_files

/// Throws an Error if a member's bundle would take the place of one of those.
void require_free_name(const std::string& member);

/// Also true of one that we may not look at, so that reading it gives the real error.
bool may_exist(const std::filesystem::path& file);

/// `folder` is the cluster's, or a copy of its admin folder.
std::filesystem::path admin_config_file(const std::filesystem::path& folder);
AdminConfig open_cluster(const std::filesystem::path& folder);

/// Where the bundle goes of a member that joins in that epoch, if a former one has its name.
std::filesystem::path later_bundle(const std::filesystem::path& folder, const std::string& name, Epoch joined);
std::filesystem::path node_config_file(const std::filesystem::path& folder, const Member& member);

}  // namespace sherd::cli
