// `sherd import`: copies a running Redis into a cluster. It only reads the source, and each key that it leaves out is
// named.
#pragma once

#include <filesystem>

#include "cli/outcome.hpp"

namespace sherd::cli {

/// What becomes of the keys that the cluster already has.
enum class Existing : uint8_t { refuse, keep, replace };

struct ImportOptions {
  std::string source;
  std::optional<std::string> source_user;
  std::filesystem::path source_password_file;
  std::filesystem::path source_authority;

  std::filesystem::path cluster = "sherd-dev";
  /// If there are any, `cluster` is not used.
  std::string addresses;
  std::optional<std::string> user;
  std::filesystem::path password_file;
  std::filesystem::path authority;

  Existing existing = Existing::refuse;
};

/// Throws an Error if it could not start, or had to stop. It fails without one if it left keys out.
ExitCode run_import(const ImportOptions& options, std::optional<Duration> timeout, bool json);

}  // namespace sherd::cli
