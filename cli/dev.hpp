// `sherd dev`: every node of a cluster on this machine, in the foreground, until SIGINT or SIGTERM.
#pragma once

#include <filesystem>

#include "cli/init_flags.hpp"

namespace sherd::cli {

enum class DevNet { automatic, af_xdp, udp };

struct DevOptions {
  std::filesystem::path folder = "sherd-dev";
  DevNet net = DevNet::automatic;
  bool verbose = false;
  bool json = false;
  /// For the cluster to become ready.
  std::optional<Duration> timeout;
  InitFlags layout;
};

/// Returns when asked to stop. Throws an Error if the cluster cannot start, or every node has ended by itself.
/// Either way no node is left running.
void run_dev(const DevOptions& options);

}  // namespace sherd::cli
