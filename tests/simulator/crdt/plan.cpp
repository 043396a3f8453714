#include "tests/simulator/crdt/plan.hpp"

namespace sherd::crdt::simulated {

Plan::Plan(SeededRandomness& random) {
  const auto nodes = pick<unsigned>(random, {1, 2, 3, 3, 3, 4, 4, 5});
  cluster = nodes < 4 ? sim::make_cluster(nodes, 0, 1) : sim::make_cluster(1, nodes - 1);
  slack = pick(random, {24 * KiB, 96 * KiB, 64 * MiB});
  if (random.chance(0.1)) tuning.crdt_memory = 8 * KiB;

  tick = 1ms;
  delay = tick * pick(random, {1, 1, 4, 20});
  jitter = tick * pick(random, {0, 0, 10});
  disk_latency = tick * pick(random, {1, 1, 8});
  dealers = 2 + random.below(4);
  second_tenant = pick(random, {0.0, 0.0, 0.4});
  longest_rest = pick<Duration>(random, {15ms, 40ms, 100ms}) * dealers;
  registers = pick<size_t>(random, {1, 1, 2, 3});
  fickleness = pick(random, {0.0, 0.03, 0.2});
  thrift = pick(random, {0.0, 0.0, 0.8});

  const double share = pick(random, {0.15, 0.3, 0.6});
  for (size_t index = 0; index < sim::dealt::fault_names.size(); ++index) {
    if (random.chance(share)) faults.push_back(static_cast<Fault>(index));
  }
  damage_is_widespread = random.chance(0.4);
  longest_calm = pick<Duration>(random, {100ms, 300ms, 600ms});
  changes = pick<size_t>(random, {0, 0, 0, 1, 2, 3});
  length = 1200ms;
  sparse = nodes > 2 && random.chance(0.35);
  if (sparse) {
    length *= 3;
    longest_rest *= 4;
    longest_calm *= 4;
  }
  if (!random.chance(0.02)) return;

  // With this much, a snapshot and a peer's catching up each take several steps, among other updates.
  registers = 6;
  longest_padding = 150 * KiB;
}

std::string Plan::text() const {
  return fmt::format("{} nodes, {} dealers, {} changes, slack {}, {}{}{}", cluster.members.size(), dealers, changes,
                     slack, text_of_faults(), sparse ? " sparse" : "", keeps_bounds() ? "" : " widespread");
}

}  // namespace sherd::crdt::simulated
