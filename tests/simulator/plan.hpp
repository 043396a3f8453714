// What a seed decides before its run: the layout, the settings, the load, and which faults are on.
// Each seed leaves most faults off, since one that is always on hides the states that the others lead to.
#pragma once

#include <string>
#include <vector>

#include "protocol/cluster.hpp"
#include "protocol/tuning.hpp"
#include "sidecar/settings.hpp"
#include "tests/sim/network.hpp"

namespace sherd::sim {

/// Every key and value that clients write holds this, often enough that no sector or fragment of one lacks it.
inline constexpr std::string_view plaintext_mark = "~PlainText~";

enum class Fault : uint8_t {
  crash,
  crash_several,
  crash_all,
  pause,
  isolation,
  one_way_partition,
  split,
  stream_reset,
  lost_accepts,
  stalled_disk,
  full_disk,
  failed_write,
  bit_flip,
  unreadable_sector,
  wipe,
  site_loss,
  count,
};

std::string_view name_of(Fault fault);
std::string text_of(const Cluster& cluster);

struct Plan {
  Cluster cluster;
  Tuning tuning;
  SidecarSettings sidecar;
  size_t sharing_workers = 0;
  bool mixed_mtus = false;
  Weather weather;
  /// The most that a healthy disk takes.
  Duration disk_latency{};

  size_t clients = 0;
  size_t registers = 0;
  /// The most commands that a client has outstanding.
  size_t client_depth = 0;
  Duration longest_rest{};
  size_t longest_usual_value = 0;
  /// Values that span slots.
  size_t large_values = 0;
  bool streams = false;

  std::vector<Fault> faults;
  /// Each leader reaches only some voters, and is soon deposed.
  bool duels = false;
  Duration longest_calm{};
  /// Between two of an operator's commands. Zero if there is no operator.
  Duration longest_routine{};
  /// How long the faults go on.
  Duration length{};

  bool has(Fault fault) const;
  std::string text() const;
};

Plan draw_plan(SeededRandomness& random);
/// It may be unsafe.
QuorumRule draw_quorums(SeededRandomness& random, size_t voters, size_t threshold);

template <typename T>
T pick(SeededRandomness& random, std::initializer_list<T> choices) {
  return choices.begin()[random.below(choices.size())];
}

inline Duration up_to(SeededRandomness& random, Duration longest) {
  return Duration(random.below(static_cast<uint64_t>(longest.count()) + 1));
}

}  // namespace sherd::sim
