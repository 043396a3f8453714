#include "tests/simulator/partitioned/plan.hpp"

namespace sherd::partition::simulated {
namespace {

/// It may be unsafe.
Cluster draw_layout(SeededRandomness& random, bool calm) {
  const auto threshold = pick<unsigned>(random, {1, 2, 2, 2, 2, 2, 3});
  const unsigned voters = threshold == 1   ? pick<unsigned>(random, {1, 3, 3, 4, 5})
                          : threshold == 2 ? pick<unsigned>(random, {4, 4, 4, 4, 4, 5, 5, 5, 6, 7})
                                           : pick<unsigned>(random, {5, 7, 7, 7, 7, 8, 9});
  const unsigned trusted = threshold == 1 ? voters : pick<unsigned>(random, {1, 1, 2});
  const bool one_abstains = threshold != 1 && random.chance(0.15);
  Cluster cluster = sim::make_cluster(trusted, voters - trusted + (one_abstains ? 1 : 0), threshold);
  for (Member& member : cluster.members) member.x = static_cast<uint8_t>(member.id.value * 16 + random.below(16));
  if (one_abstains) cluster.members.front().x = 0;
  if (!calm && random.chance(0.7)) cluster.quorums = sim::draw_quorums(random, voters, threshold);
  return cluster;
}

Cluster draw_cluster(SeededRandomness& random, bool calm) {
  for (;;) {
    Cluster cluster = draw_layout(random, calm);
    if (find_layout_fault(cluster, SiteLoss::accepted)) continue;
    if (failures_survived(cluster) != 0 || (!calm && random.chance(0.1))) return cluster;
  }
}

}  // namespace

Plan::Plan(SeededRandomness& random) : Setting{.calm = random.chance(0.02)}, cluster(draw_cluster(random, calm)) {
  tuning.election_timeout = pick<Duration>(random, {100ms, 100ms, 160ms});
  tuning.heartbeat = tuning.election_timeout / 3;
  tuning.dealer_timeout = pick<Duration>(random, {300ms, 500ms});
  tuning.fast_rounds = random.chance(calm ? 0.5 : 0.75);
  if (random.chance(0.2)) tuning.coefficients = CoefficientSource::system;
  slack = pick(random, {48 * KiB, 128 * KiB, 64 * MiB, 64 * MiB});
  longest_rest = 40ms;
  delay = 2ms;
  if (calm) return;

  tick = random.chance(0.9) ? 1ms : 100us;
  delay = tick * pick(random, {1, 1, 2, 4});
  jitter = tick * pick(random, {0, 0, 3});
  disk_latency = tick * pick(random, {1, 1, 4});
  dealers = 1 + random.below(3);
  clients_each = dealers == 1 ? 1 + random.below(2) : 1;
  second_tenant = pick(random, {0.0, 0.5});
  veiled = pick(random, {0.0, 0.0, 0.4});
  patient = false;
  longest_rest = pick<Duration>(random, {60ms, 150ms, 300ms}) * dealers;
  longest_padding = pick<size_t>(random, {0, 0, 100, 6 * KiB});
  adds = random.chance(0.5);
  evaluates = random.chance(0.25);

  const double share = pick(random, {0.15, 0.3, 0.6});
  for (size_t index = 0; index < sim::dealt::fault_names.size(); ++index) {
    if (random.chance(share)) faults.push_back(static_cast<Fault>(index));
  }
  duels = tuning.fast_rounds && random.chance(0.4);
  // Only with so many can one entry have a Qf, and another t votes besides.
  if (tuning.fast_rounds && cluster.threshold == 2 && cluster.voters().size() == 7) {
    duels = true;
    dealers = 3;
  }
  narrow = random.chance(evaluates || adds ? 0.25 : 0.1);
  longest_calm = pick<Duration>(random, {100ms, 200ms, 400ms});
  changes = pick<size_t>(random, {0, 0, 0, 0, 0, 0, 1, 1, 2, 3});
  if (changes != 0 && random.chance(0.2)) first_use = up_to(random, 300ms);
  if (!random.chance(0.003)) return;

  // With this much, a checkpoint, a transfer and a move each take several steps, among other writes.
  length = 4s;
  registers = 12;
  longest_padding = pick<size_t>(random, {0, 0, 120 * KiB});
  slack = std::max(slack, 4 * longest_padding);
  changes *= 2;
  // Retries of such writes would swamp the slow disks for good.
  patient = longest_padding != 0;
}

std::string Plan::text() const {
  return fmt::format("{}, election timeout {} ms, {} dealers, {} changes, {}, {}{}{}", sim::text_of(cluster),
                     tuning.election_timeout / 1ms, dealers, changes, tuning.fast_rounds ? "fast" : "classic",
                     text_of_faults(), duels ? " duels" : "", narrow ? " narrow" : "");
}

}  // namespace sherd::partition::simulated
