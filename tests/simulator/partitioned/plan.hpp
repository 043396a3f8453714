// What a seed of the partitioned log decides before its run.
#pragma once

#include <fmt/core.h>

#include "protocol/layout/safety.hpp"
#include "tests/sim/simulation.hpp"
#include "tests/simulator/dealt/setting.hpp"

namespace sherd::partition::simulated {

using sim::HostId;
using sim::pick;
using sim::plaintext_mark;
using sim::SeededRandomness;
using sim::Tally;
using sim::up_to;
using sim::dealt::Fault;

struct Plan : sim::dealt::Setting {
  explicit Plan(SeededRandomness& random);
  std::string text() const;

  Cluster cluster;
  size_t slack = 0;
  Duration first_use{};
  /// Collisions are provoked, and leaders are cut off just as they have learnt of a choice.
  bool duels = false;
  /// Each dealer reaches few more than a Q2, and not the same for long.
  bool narrow = false;
  size_t changes = 0;
};

}  // namespace sherd::partition::simulated
