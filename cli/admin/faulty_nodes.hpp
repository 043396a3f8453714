// What an operator does about a Byzantine cluster's node that has lied, or has lost its disk.
#pragma once

#include "cli/admin/administrator.hpp"

namespace sherd::cli {

/// Has every node that is up forget what it holds against these.
Outcome pardon_members(Administrator& admin, const std::vector<std::string>& names);

/// Offline, on the node's host. `node` is its folder or its configuration. Never erases anything.
Outcome reformat_member(const std::filesystem::path& node);

}  // namespace sherd::cli
