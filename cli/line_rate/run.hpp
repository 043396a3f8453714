// Gives a run its DPDK ports and its threads, which idle and are pinned just as a node's are.
#pragma once

#include "cli/line_rate/options.hpp"

namespace sherd::line_rate {

/// Prints the report, if this process leads. Throws Error if the run cannot be finished, or after the report if it
/// fails its checks.
void run(const Options& options);

}  // namespace sherd::line_rate
