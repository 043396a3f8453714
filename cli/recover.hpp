// `sherd recover`: from the recovery kit alone, the folder of a node that takes the recovery seat. It contacts nobody.
// The cluster changes only when that node is started, and commits its fence.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/endpoint.hpp"
#include "cli/outcome.hpp"

namespace sherd::cli {

struct MovedMember {
  std::string name;
  Endpoint control;
};

struct RecoverOptions {
  std::filesystem::path kit;
  std::filesystem::path folder;
  std::optional<uint16_t> base_port;
  bool no_password = false;
  /// For the data and control ports. The Redis port stays on loopback.
  std::optional<Address> host;
  std::vector<MovedMember> moved;
};

/// Never overwrites. If it throws, nothing is left behind.
Outcome run_recover(const RecoverOptions& options);

}  // namespace sherd::cli
