// What a seed of the partitioned log decides before its run. Each leaves most faults off, since one that is always on
// hides the states that the others lead to.
#pragma once

#include <fmt/core.h>

#include "protocol/layout/safety.hpp"
#include "tests/sim/simulation.hpp"
#include "tests/simulator/plan.hpp"
#include "tests/simulator/record.hpp"

namespace sherd::partition::simulated {

using sim::HostId;
using sim::pick;
using sim::plaintext_mark;
using sim::SeededRandomness;
using sim::Tally;
using sim::up_to;

// clang-format off
enum class Fault : uint8_t {
  crash, crash_several, power_cut, pause, isolation, split, stream_reset, stalled_disk, full_disk, failed_write, damage,
  site_loss, partial_reach, dealer_pause, dealer_death, count,
};
inline constexpr auto fault_names = std::to_array<std::string_view>({
  "crash", "crash-several", "power-cut", "pause", "isolation", "split", "stream-reset", "stalled-disk", "full-disk",
  "failed-write", "damage", "site-loss", "partial-reach", "dealer-pause", "dealer-death",
});
// clang-format on
static_assert(fault_names.size() == static_cast<size_t>(Fault::count));

struct Plan {
  explicit Plan(SeededRandomness& random);
  bool has(Fault fault) const { return std::ranges::count(faults, fault) != 0; }
  std::string text() const;

  /// No fault, one client, instant disks and one delay on every link, so that a write's delays can be counted.
  bool calm = false;
  Cluster cluster;
  Tuning tuning;
  size_t slack = 0;
  /// The clock moves in such steps. Coarse ones have a node do more in each turn, which is much quicker to simulate.
  Duration tick = 10us;
  /// Each link has its own, up to this.
  Duration delay{};
  Duration jitter{};
  Duration disk_latency{};

  size_t dealers = 1;
  size_t clients_each = 1;
  double second_tenant = 0;
  double veiled = 0;
  /// Otherwise a dealer soon gives up on a command.
  bool patient = true;
  Duration first_use{};
  Duration longest_rest{};
  size_t registers = 2;
  size_t longest_padding = 0;
  bool adds = false;
  bool evaluates = false;

  std::vector<Fault> faults;
  /// Collisions are provoked, and leaders are cut off just as they have learnt of a choice.
  bool duels = false;
  /// Each dealer reaches few more than a Q2, and not the same for long.
  bool narrow = false;
  Duration longest_calm{};
  size_t changes = 0;
  /// How long the faults go on.
  Duration length = 800ms;
};

}  // namespace sherd::partition::simulated
