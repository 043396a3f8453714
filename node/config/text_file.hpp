// Small files that people edit, read however their editor saved them.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

namespace sherd {

/// Without any byte order mark, and with LF for CRLF. Throws an Error that names the file.
std::string read_text_file(const std::filesystem::path& file);
/// The file's one line. Throws an Error, which never quotes it, rather than guess at what was meant.
std::string read_password_file(const std::filesystem::path& file);

enum class FileAccess : mode_t { secret = 0600, ordinary = 0644 };
/// Durably. A crash leaves the old content or the new.
void replace_file(const std::filesystem::path& file, std::string_view content, FileAccess access);

}  // namespace sherd
