// One seed from start to end: load and faults, then healing, then the checks that need the whole story.
#pragma once

#include "tests/simulator/record.hpp"

namespace sherd::sim {

/// With `verbose`, it tells on stderr what happens, the nodes' logs included. That does not change the run.
Record run_seed(uint64_t seed, bool verbose);
Record run_partitioned_seed(uint64_t seed, bool verbose);

}  // namespace sherd::sim
