// Looks at what the voters' disks really hold.
#pragma once

#include <string>
#include <vector>

#include "tests/sim/simulation.hpp"

namespace sherd::sim {

/// Runs until every voter that is up holds all that the leader has committed. False if that never happens.
bool await_caught_up(Simulation& simulation);

/// Compares the running voters' committed entries: all must have the same header in each slot, and shares that lie
/// on one polynomial. Returns the first difference, or nothing.
std::string find_disagreement(Simulation& simulation);

}  // namespace sherd::sim
