// What a seed decides before its run, for any cluster that dealers drive. Each leaves most faults off, since one that
// is always on hides the states that the others lead to.
#pragma once

#include <algorithm>

#include "tests/simulator/plan.hpp"
#include "tests/simulator/record.hpp"

namespace sherd::sim::dealt {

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

struct Setting {
  bool has(Fault fault) const { return std::ranges::count(faults, fault) != 0; }
  std::string text_of_faults() const {
    std::string text = "faults:";
    for (const Fault fault : faults) text += fmt::format(" {}", fault_names.at(static_cast<size_t>(fault)));
    return text;
  }

  /// No fault, one client, instant disks and one delay on every link, so that a write's delays can be counted.
  bool calm = false;
  Tuning tuning;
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
  Duration longest_rest{};
  size_t registers = 2;
  size_t longest_padding = 0;
  bool adds = false;
  bool evaluates = false;
  /// Money moves by pairs of additions, with no check of the balance.
  bool overdraws = false;
  bool draws = false;

  std::vector<Fault> faults;
  Duration longest_calm{};
  /// How long the faults go on.
  Duration length = 800ms;
};

}  // namespace sherd::sim::dealt
