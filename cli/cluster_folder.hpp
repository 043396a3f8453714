// The folder that `sherd init` lays out: what is where in it, and how the other commands open it.
#pragma once

#include <filesystem>

#include "node/config/admin_config.hpp"

namespace sherd::cli {

namespace cluster_files {
inline constexpr const char* admin_folder = "admin";
inline constexpr const char* authority_folder = "authority";
inline constexpr const char* authority_key = "ca.key";
inline constexpr const char* password = "password";
inline constexpr const char* recovery_kit = "recovery-kit";
}  // namespace cluster_files

/// `folder` is the cluster's, or a copy of its admin folder.
AdminConfig open_cluster(const std::filesystem::path& folder);
std::filesystem::path node_config_file(const std::filesystem::path& folder, const Member& member);

}  // namespace sherd::cli
