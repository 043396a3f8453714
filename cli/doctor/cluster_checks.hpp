// The checks of a node's place in its cluster. They contact only the members that its file names, and never in a way
// that a member could take for the node itself.
#pragma once

#include "base/clock.hpp"
#include "cli/doctor/finding.hpp"
#include "cli/doctor/host_checks.hpp"

namespace sherd {
struct NodeConfig;
}

namespace sherd::cli::doctor {

/// False if they are of no use for TLS.
bool check_certificates(const NodeConfig& node, const Needs& needs, Findings& findings);

/// Whether each peer answers, is who it should be, accepts this node's certificate, and describes the same cluster.
void check_peers(const NodeConfig& node, const Needs& needs, Duration timeout, Findings& findings);

/// Whether packets of data.mtu reach each peer's host.
void check_paths(const NodeConfig& node, const Needs& needs, Duration timeout, Findings& findings);

}  // namespace sherd::cli::doctor
