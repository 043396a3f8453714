// `sherd init`: a whole cluster on loopback, in one folder. Each node's folder stands alone and can be moved.
#pragma once

#include <filesystem>
#include <string>

#include "cli/init_flags.hpp"

namespace sherd::cli {

/// Never overwrites. If it throws, nothing is left behind.
Cluster lay_out_cluster(const std::filesystem::path& folder, const InitFlags& flags);

/// Two lines for people: the nodes, and what they survive.
std::string describe_layout(const Cluster& cluster);

void run_init(const std::filesystem::path& folder, const InitFlags& flags);

}  // namespace sherd::cli
