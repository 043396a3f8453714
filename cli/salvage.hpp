// `sherd salvage`: the keyspace that some data folders hold, as commands that any Redis can load.
#pragma once

#include <filesystem>
#include <vector>

namespace sherd::cli {

/// Each path is a node's folder or its data folder. Nothing goes to stdout until the whole state is rebuilt, and the
/// report goes to stderr. Throws an Error if it refuses, or if stdout does not take everything.
/// With `json`, its last line on stderr is JSON.
void run_salvage(const std::vector<std::filesystem::path>& nodes, bool json);

}  // namespace sherd::cli
