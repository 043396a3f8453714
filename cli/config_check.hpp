// `sherd config check`: reads a file or a folder as its user would, and says what the layout withstands. It contacts
// nobody, and looks no name up.
#pragma once

#include <filesystem>

#include "cli/outcome.hpp"

namespace sherd::cli {

/// The path is a cluster file, a node.toml, a recovery kit, a bundle or a cluster's folder. Throws an Error at a
/// mistake.
Outcome check_configuration(const std::filesystem::path& path);

}  // namespace sherd::cli
