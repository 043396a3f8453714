// Where the load goes: the addresses that were given, or those that a cluster's folder holds.
#pragma once

#include <filesystem>
#include <vector>

#include "cli/bench/endpoint.hpp"

namespace sherd::cli::bench {

struct TargetFlags {
  std::filesystem::path cluster;
  std::string node;
  /// If there are any, `cluster` is not used.
  std::vector<Address> addresses;
  std::optional<std::filesystem::path> password_file;
};

struct Target {
  /// Never empty. Connections start at the first, and move to the next when they break.
  std::vector<Endpoint> endpoints;
  /// With a cluster's folder: its layout in words, and what `sherd status --json` printed before the runs.
  std::string layout;
  std::string status_json;
};

/// In a cluster, the leader comes first.
Target find_target(const TargetFlags& flags);
/// Such as "10.0.0.1:7379 (t1), then 10.0.0.2:7379 (t2)".
std::string describe_endpoints(const Target& target);
/// The flags that name it again, ready to paste.
std::string spell_flags(const TargetFlags& flags);

}  // namespace sherd::cli::bench
