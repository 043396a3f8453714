#include "tests/simulator/plan.hpp"

#include <fmt/core.h>

#include "protocol/layout/safety.hpp"
#include "protocol/quorums.hpp"

namespace sherd::sim {
namespace {

constexpr auto fault_names =
    std::to_array<std::string_view>({"crash", "crash-several", "crash-all", "pause", "isolation", "one-way-partition",
                                     "split", "stream-reset", "lost-accepts", "stalled-disk", "full-disk",
                                     "failed-write", "bit-flip", "unreadable-sector", "wipe", "site-loss"});
static_assert(fault_names.size() == static_cast<size_t>(Fault::count));

/// It may be unsafe.
Cluster draw_layout(SeededRandomness& random, bool heavy) {
  Cluster cluster{.id = {1}};
  cluster.threshold = pick<uint8_t>(random, {1, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4});
  cluster.scheme = pick(random, {SchemePolicy::shamir, SchemePolicy::ssms, SchemePolicy::automatic});
  const bool plain = cluster.threshold == 1;
  const size_t trusted = plain ? 1 + random.below(5) : pick<size_t>(random, {1, 2, 2, 2, 3, 3});
  const size_t untrusted = plain ? 0 : 2 + random.below(heavy ? 10 : 5);
  const double abstains = pick(random, {0.0, 0.0, 0.5, 1.0});
  for (size_t index = 0; index < trusted + untrusted; ++index) {
    Member member{.id = NodeId(static_cast<uint16_t>(index + 1)), .trusted = index < trusted};
    member.name = member.trusted ? fmt::format("t{}", index + 1) : fmt::format("u{}", index + 1 - trusted);
    member.provider = member.name;
    member.folder = {static_cast<uint8_t>(index + 1)};
    if (!member.trusted || !random.chance(abstains)) member.x = static_cast<uint8_t>(1 + index * 16 + random.below(16));
    member.store_only = member.trusted && member.votes() && random.chance(0.15);
    cluster.members.push_back(std::move(member));
  }
  cluster.quorums = draw_quorums(random, std::max<size_t>(cluster.voters().size(), 1), cluster.threshold);
  return cluster;
}

Cluster draw_cluster(SeededRandomness& random, bool heavy) {
  for (;;) {
    Cluster cluster = draw_layout(random, heavy);
    if (find_layout_fault(cluster, SiteLoss::accepted)) continue;
    // One that stops at its first fault has little to show.
    if (failures_survived(cluster) != 0 || random.chance(0.1)) return cluster;
  }
}

}  // namespace

QuorumRule draw_quorums(SeededRandomness& random, size_t voters, size_t threshold) {
  const auto some = [&] { return static_cast<uint8_t>(1 + random.below(voters)); };
  switch (random.below(4)) {
    case 0: {
      const uint8_t q2 = some();
      return {.kind = QuorumKind::flexible, .q1 = static_cast<uint8_t>(voters + threshold - q2), .q2 = q2};
    }
    case 1:
      return {.kind = QuorumKind::grid, .columns = some()};
    default:
      return {};
  }
}

std::string_view name_of(Fault fault) { return fault_names.at(static_cast<size_t>(fault)); }

bool Plan::has(Fault fault) const { return std::ranges::find(faults, fault) != faults.end(); }

Plan draw_plan(SeededRandomness& random) {
  const bool heavy = random.chance(0.01);
  Plan plan{.cluster = draw_cluster(random, heavy)};
  plan.tuning.election_timeout = pick<Duration>(random, {60ms, 100ms, 200ms});
  plan.tuning.heartbeat = plan.tuning.election_timeout / 3;
  plan.tuning.spare_interval = pick<Duration>(random, {0ms, 2ms, 10ms, 20ms});
  if (random.chance(0.2)) plan.tuning.rekey_bytes = pick(random, {16 * KiB, 128 * KiB});
  if (random.chance(0.2)) plan.tuning.coefficients = CoefficientSource::system;
  plan.sidecar.request_deadline = pick<Duration>(random, {40ms, 200ms, 1s});
  plan.sidecar.pipeline_depth = pick<size_t>(random, {1, 4, 4, 8});
  if (random.chance(0.6)) plan.sidecar.snapshot_after = pick<size_t>(random, {256, KiB, 4 * KiB});
  plan.sidecar.snapshot_step = pick<size_t>(random, {64, 512, 128 * KiB});
  plan.sharing_workers = pick<size_t>(random, {0, 0, 0, 1, 2});
  plan.mixed_mtus = random.chance(0.3);
  plan.weather = {.delay = pick<Duration>(random, {20us, 100us, 1ms}),
                  .jitter = pick<Duration>(random, {0s, 0s, 200us, 3ms}),
                  .loss = pick(random, {0.0, 0.0, 0.01, 0.1}),
                  .duplication = pick(random, {0.0, 0.0, 0.05})};
  plan.disk_latency = pick<Duration>(random, {100us, 1ms, 5ms});

  plan.clients = 2 + random.below(3);
  plan.registers = 1 + random.below(5);
  plan.client_depth = 1 + random.below(4);
  plan.longest_rest = pick<Duration>(random, {100ms, 200ms, 400ms});
  plan.longest_usual_value = pick<size_t>(random, {0, 0, 0, 100, 100, 6 * KiB});
  plan.large_values = heavy ? 4 : random.chance(0.03) ? 1 : 0;
  plan.streams = random.chance(0.5);
  // New keys drop what is in flight, so a link must be allowed to carry far more than its largest message.
  const size_t largest_change = plan.large_values != 0 ? MiB : 16 * plan.longest_usual_value;
  plan.tuning.rekey_bytes = std::max(plan.tuning.rekey_bytes, 8 * largest_change);

  const double share = pick(random, {0.15, 0.3, 0.6});
  for (size_t index = 0; index < fault_names.size(); ++index) {
    const auto fault = static_cast<Fault>(index);
    const bool possible = fault != Fault::site_loss || (plan.cluster.threshold > 1 && survives_site_loss(plan.cluster));
    if (possible && random.chance(share)) plan.faults.push_back(fault);
  }
  plan.duels = plan.faults.empty() || random.chance(0.4);
  plan.longest_calm = pick<Duration>(random, {100ms, 200ms, 400ms});
  if (random.chance(0.4)) plan.longest_routine = heavy ? 1s : pick<Duration>(random, {50ms, 200ms, 400ms});
  plan.length = heavy ? 8s : 900ms;
  return plan;
}

std::string text_of(const Cluster& cluster) {
  std::string text;
  for (const Member& member : cluster.members) {
    text += member.name + (member.store_only ? "(store-only) " : member.votes() ? " " : "(no vote) ");
  }
  const Quorums quorums(cluster);
  return text + fmt::format("t={} Q1={} Q2={}{}", cluster.threshold, quorums.q1_size(), quorums.q2_size(),
                            cluster.quorums.kind == QuorumKind::grid ? " grid" : "");
}

std::string Plan::text() const {
  std::string text = fmt::format("{}, election timeout {} ms, loss {}, snapshot after {}, faults:", text_of(cluster),
                                 tuning.election_timeout / 1ms, weather.loss, sidecar.snapshot_after);
  for (const Fault fault : faults) text += fmt::format(" {}", name_of(fault));
  return text + (duels ? " duels" : "") + (longest_routine != 0s ? ", with an operator" : "");
}

}  // namespace sherd::sim
