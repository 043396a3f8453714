// The users of the Redis port as one line of text, which `sherd user` writes and trusted nodes keep.
#pragma once

#include <filesystem>

#include "sidecar/users.hpp"

namespace sherd {

/// Throws Error if it is damaged, or of a newer format.
sidecar::Users parse_users(std::string_view text);
/// None if there is no such file.
sidecar::Users load_users(const std::filesystem::path& file);
std::string format_users(const sidecar::Users& users);

}  // namespace sherd
