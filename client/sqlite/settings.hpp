// Which database is replicated, where to and how. The shim reads this from the environment, which `sherd sqlite run`
// fills, so that the password is on no command line. docs/sqlite.md lists the variables.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"

namespace sherd::sqlite {

struct Settings {
  std::string name;
  /// Absolute, with no symbolic link, as SQLite names it to a VFS.
  std::filesystem::path database;
  bool asynchronous = false;
  /// For each call to the cluster.
  Duration timeout = 10s;
  /// libsherd's options, by their names.
  std::map<std::string, std::string> access;

  /// Nothing if no database is named. Throws an Error for a variable that is missing or wrong.
  static std::optional<Settings> from_environment();
  /// As NAME=VALUE. One that is not in use is empty, so that it hides an inherited one.
  std::vector<std::string> variables() const;

  /// Such as the database's "-wal".
  std::filesystem::path beside(std::string_view suffix) const { return database.string().append(suffix); }
};

std::filesystem::path resolve_database(const std::filesystem::path& path);
/// Throws an Error if a database cannot have this name.
void require_valid_name(const std::string& name);

/// A line on stderr, since SQLite has no way to pass on the cause of a failed write.
void warn(std::string_view line);

}  // namespace sherd::sqlite
