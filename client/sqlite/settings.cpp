#include "client/sqlite/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.hpp"

namespace sherd::sqlite {
namespace {

constexpr size_t name_bytes = 512;

constexpr std::array<std::pair<const char*, const char*>, 5> access_variables{{
    {"SHERD_SQLITE_ADDRESSES", "addresses"},
    {"SHERD_SQLITE_USER", "user"},
    {"SHERD_SQLITE_PASSWORD", "password"},
    {"SHERD_SQLITE_PASSWORD_FILE", "password-file"},
    {"SHERD_SQLITE_TLS_AUTHORITY", "tls-authority"},
}};

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

std::optional<Settings> Settings::from_environment() {
  const std::string database = variable("SHERD_SQLITE_DB");
  if (database.empty()) return std::nullopt;
  Settings settings{.name = variable("SHERD_SQLITE_NAME"), .database = resolve_database(database)};
  if (settings.name.empty()) throw Error("SHERD_SQLITE_NAME must be set along with SHERD_SQLITE_DB");
  require_valid_name(settings.name);
  for (const auto& [name, option] : access_variables) {
    if (std::string value = variable(name); !value.empty()) settings.access[option] = std::move(value);
  }
  if (!settings.access.contains("addresses"))
    throw Error("SHERD_SQLITE_ADDRESSES must be set along with SHERD_SQLITE_DB");

  const std::string mode = variable("SHERD_SQLITE_MODE");
  settings.asynchronous = mode == "async";
  if (!settings.asynchronous && !mode.empty() && mode != "sync")
    throw Error("SHERD_SQLITE_MODE must be sync or async, not \"{}\"", mode);
  if (const std::string text = variable("SHERD_SQLITE_TIMEOUT_MS"); !text.empty()) {
    uint32_t timeout_ms = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), timeout_ms);
    if (error != std::errc{} || end != text.data() + text.size() || timeout_ms == 0)
      throw Error("SHERD_SQLITE_TIMEOUT_MS must be a number of milliseconds, not \"{}\"", text);
    settings.timeout = std::chrono::milliseconds(timeout_ms);
  }
  return settings;
}

std::vector<std::string> Settings::variables() const {
  std::vector<std::string> all{"SHERD_SQLITE_DB=" + database.string(), "SHERD_SQLITE_NAME=" + name,
                               asynchronous ? "SHERD_SQLITE_MODE=async" : "SHERD_SQLITE_MODE=sync",
                               fmt::format("SHERD_SQLITE_TIMEOUT_MS={}", timeout / 1ms)};
  for (const auto& [variable, option] : access_variables) {
    const auto found = access.find(option);
    all.push_back(fmt::format("{}={}", variable, found == access.end() ? "" : found->second));
  }
  return all;
}

std::filesystem::path resolve_database(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  fs::path resolved = fs::weakly_canonical(fs::absolute(path));
  // SQLite also follows a link to a file that is not there yet.
  for (int links = 0; fs::is_symlink(resolved); ++links) {
    if (links == 40) throw Error("{} leads through too many symbolic links", path.string());
    resolved = fs::weakly_canonical(resolved.parent_path() / fs::read_symlink(resolved));
  }
  return resolved;
}

void require_valid_name(const std::string& name) {
  if (name.empty() || name.size() > name_bytes ||
      std::ranges::any_of(name, [](uint8_t letter) { return letter < ' '; }))
    throw Error("a database's name must have 1 to {} bytes, and no control characters", name_bytes);
}

void warn(std::string_view line) {
  const std::string text = fmt::format("sherd: {}\n", line);
  std::ignore = write(STDERR_FILENO, text.data(), text.size());
}

}  // namespace sherd::sqlite
