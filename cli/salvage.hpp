// `sherd salvage`: the keyspace that some data folders hold, as commands that any Redis can load.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace sherd::cli {

/// Each path is a node's folder or its data folder. Nothing goes to stdout until the whole state is rebuilt, and the
/// report goes to stderr. Throws an Error if it refuses, or if stdout does not take everything.
/// With `json`, its last line on stderr is JSON.
void run_salvage(const std::vector<std::filesystem::path>& nodes, bool json);
/// The same for one tenant's partitioned keyspace, as commands for a dealer. If some records cannot be rebuilt, it
/// prints the others and returns false.
bool run_salvage(const std::vector<std::filesystem::path>& nodes, const std::string& tenant, bool json);

}  // namespace sherd::cli
