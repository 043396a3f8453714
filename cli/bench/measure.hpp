// Carries out a plan's runs, one after another, each on new connections.
#pragma once

#include "cli/bench/progress.hpp"
#include "cli/bench/report.hpp"
#include "cli/bench/workload.hpp"

namespace sherd::cli::bench {

/// Follows the report's plan against its target. Each run is added as it ends, so that an interruption or an Error
/// loses none of the earlier ones. The keys are left for the caller to remove.
void measure(Report& report, const Keys& keys, const Progress& progress);

}  // namespace sherd::cli::bench
