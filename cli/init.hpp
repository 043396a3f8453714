// `sherd init`: a whole cluster in one folder. Each node's folder, its bundle, stands alone and can be moved.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "cli/init_flags.hpp"
#include "cli/outcome.hpp"
#include "node/config/layout_file.hpp"

namespace sherd::byzantine {
struct Constitution;
}

namespace sherd::cli {

/// On loopback, unless the flags name a cluster file. Throws an Error if it is unsafe.
Layout layout_from(const InitFlags& flags);

/// Of a Byzantine layout, without any keys.
byzantine::Constitution draft_constitution(const Layout& layout);

/// Given the formatted data folders, in the order of the members, before anything is in its place.
using FillFolders = std::function<void(const Cluster& cluster, const std::vector<std::filesystem::path>& folders)>;

/// Gives the layout its ids. Never overwrites. If it throws, nothing is left behind.
void lay_out_cluster(const std::filesystem::path& folder, Layout& layout, const InitFlags& flags,
                     const FillFolders& fill = {});
Cluster lay_out_cluster(const std::filesystem::path& folder, const InitFlags& flags);

/// Two lines for people: the nodes, and what they survive.
std::string describe_layout(const Cluster& cluster);
Facts facts_of(const Cluster& cluster);
/// What to do next with a cluster that has just been laid out.
Outcome describe_new_cluster(const std::filesystem::path& folder, const Layout& layout, const InitFlags& flags);

Outcome run_init(const std::filesystem::path& folder, const InitFlags& flags);

}  // namespace sherd::cli
