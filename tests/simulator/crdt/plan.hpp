// What a seed of the CRDTs decides before its run.
#pragma once

#include <fmt/core.h>

#include "tests/sim/simulation.hpp"
#include "tests/simulator/dealt/setting.hpp"

namespace sherd::crdt::simulated {

using sim::HostId;
using sim::pick;
using sim::SeededRandomness;
using sim::Tally;
using sim::up_to;
using sim::dealt::Fault;

// clang-format off
enum class Feat : uint8_t {
  spend = static_cast<uint8_t>(Tally::count), transfer, conflict, repeated, session_lost, out_of_memory, wrong_type,
  unsure, sure_again, rolled_back, siblings, backfill, hand_over, lone_node, cell_checked,
  end,
};
inline constexpr auto feat_names = std::to_array<std::string_view>({
  "spends", "rights transferred", "conflicts", "updates repeated", "sessions lost", "out of memory", "wrong types",
  "refused as unsure", "sure again", "rolled back", "concurrent values", "backfills", "hand-overs", "lone nodes",
  "cells checked",
});
// clang-format on
static_assert(feat_names.size() == static_cast<size_t>(Feat::end) - static_cast<size_t>(Tally::count));

struct Plan : sim::dealt::Setting {
  explicit Plan(SeededRandomness& random);
  std::string text() const;

  /// After damage, a bound rests on the other members' keeping what they were told.
  bool keeps_bounds() const { return !has(Fault::damage) || !damage_is_widespread; }
  /// No disk is lost, so a node that says it has handed all over can be switched off.
  bool loses_nothing() const { return !has(Fault::damage) && !has(Fault::site_loss); }

  Cluster cluster;
  size_t slack = 0;
  size_t changes = 0;
  /// Otherwise one node alone is damaged, and no member leaves.
  bool damage_is_widespread = false;
  /// For seconds at a time, the nodes reach each other only along a chain.
  bool sparse = false;
  /// How often a dealer loses its connection just as a message arrives.
  double fickleness = 0;
  /// The share of calls that are on bounded counters, beyond their fifth.
  double thrift = 0;
};

}  // namespace sherd::crdt::simulated
