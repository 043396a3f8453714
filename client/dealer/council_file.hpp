// The two files of a Byzantine cluster's keys. Each is text: a comment, a line that gives its kind and the version of
// its format, and then in hex its encoded contents and their XXH3-64. The checksum finds damage, and not forgery.
#pragma once

#include <filesystem>

#include "protocol/byzantine/council.hpp"

namespace sherd::dealer {

namespace council_files {
/// Public. It is in each node's folder, in the admin folder and in each tenant's bundle.
inline constexpr const char* constitution = "constitution";
/// In one node's folder only.
inline constexpr const char* secrets = "byzantine.key";
}  // namespace council_files

std::string format_constitution(const byzantine::Constitution& constitution);
std::string format_secrets(const byzantine::Secrets& secrets);

/// These throw an Error that names the file. Whether a constitution is sound is for a Council to say.
byzantine::Constitution read_constitution(const std::filesystem::path& file);
byzantine::Secrets read_secrets(const std::filesystem::path& file);

}  // namespace sherd::dealer
