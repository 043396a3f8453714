// `sherd sqlite run`, `restore` and `status`.
#pragma once

#include <filesystem>

#include "cli/outcome.hpp"
#include "client/sqlite/claim.hpp"

namespace sherd::cli {

struct SqliteOptions {
  std::filesystem::path cluster = "sherd-dev";
  std::string name;
  std::filesystem::path file;
  bool json = false;
  std::optional<Duration> timeout;

  std::vector<std::string> command;
  bool asynchronous = false;
  Duration commit_timeout = sqlite::Settings{}.timeout;
  sqlite::Keep keep = sqlite::Keep::undecided;

  std::optional<uint32_t> generation;
  bool list = false;
};

/// Finds the cluster's nodes and password.
sqlite::Settings sqlite_settings(const SqliteOptions& options);

/// Returns the program's exit code, or ends by its signal.
int run_with_sqlite(const SqliteOptions& options);
Outcome restore_sqlite(const SqliteOptions& options);
Outcome list_sqlite_generations(const SqliteOptions& options);
Outcome report_sqlite_status(const SqliteOptions& options);

}  // namespace sherd::cli
