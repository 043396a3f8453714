// Small files that people edit, read however their editor saved them.
#pragma once

#include <filesystem>
#include <string>

namespace sherd {

/// Without any byte order mark, and with LF for CRLF. Throws an Error that names the file.
std::string read_text_file(const std::filesystem::path& file);
/// The file's one line. Throws an Error, which never quotes it, rather than guess at what was meant.
std::string read_password_file(const std::filesystem::path& file);

}  // namespace sherd
