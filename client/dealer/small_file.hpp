// Reads the short text files that go with a dealer, however an editor saved them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace sherd::dealer {

/// Without a byte order mark, the ends of lines, or blank lines at the end. Throws an Error that names the file.
std::vector<std::string> read_lines(const std::filesystem::path& file);

}  // namespace sherd::dealer
