// Runs a node on this machine: real sockets or DPDK, a real folder, real threads.
#pragma once

#include "node/config/node_config.hpp"

namespace sherd {

/// Returns after SIGTERM or SIGINT. Throws Error if the node must not start, or must stop.
void run_on_host(const NodeConfig& config);

}  // namespace sherd
