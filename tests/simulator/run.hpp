// One seed from start to end: load and faults, then healing, then the checks that need the whole story.
#pragma once

#include "tests/simulator/record.hpp"

namespace sherd::sim {

/// With `verbose`, it tells on stderr what happens, the nodes' logs included. That does not change the run.
Record run_seed(uint64_t seed, bool verbose);
Record run_partitioned_seed(uint64_t seed, bool verbose);
Record run_byzantine_seed(uint64_t seed, bool verbose);
/// The same, but never with the stand-ins for the curves and the signatures.
Record run_real_byzantine_seed(uint64_t seed, bool verbose);
Totals byzantine_totals();
Record run_crdt_seed(uint64_t seed, bool verbose);
Totals crdt_totals();

}  // namespace sherd::sim
