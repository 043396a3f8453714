// What one run does: the cluster that it plays, the batches that it offers, and for how long.
#pragma once

#include <algorithm>
#include <optional>

#include "base/clock.hpp"
#include "protocol/cluster.hpp"

namespace sherd::line_rate {

inline constexpr NodeId leader_id{1};

/// With these, no voter falls out of the leader's memory. Only a control plane and disks could bring it back.
inline constexpr size_t most_batch_bytes = 4 * MiB;
inline constexpr size_t most_bytes_in_flight = 8 * MiB;
inline constexpr size_t most_batches_in_flight = 256;

/// One trusted leader, which votes too, and `nodes` - 1 untrusted voters, with majority quorums.
struct Shape {
  uint8_t nodes = 5;
  uint8_t threshold = 2;
  SchemePolicy scheme = SchemePolicy::shamir;

  /// The threshold is below `nodes`, so that the voters' end can recombine without the leader's share.
  bool sound() const;
  Cluster cluster() const;
  size_t far_voters() const { return nodes - 1U; }

  static auto fields(auto& self) { return std::tie(self.nodes, self.threshold, self.scheme); }
};

struct Workload {
  Shape shape;
  size_t value_bytes = 1 * KiB;
  size_t batch_values = 64;
  /// Batches that are not yet both committed and on their way to every voter.
  size_t in_flight = 64;
  Duration ramp = 1s;
  Duration duration = 5s;
  /// Counts this many batches, however long they take.
  std::optional<uint64_t> batches;
  /// Whether the steps within a turn are timed, or only whole turns.
  bool stages = true;

  size_t batch_bytes() const { return value_bytes * batch_values; }
  size_t entry_bytes() const { return std::min(batch_bytes(), limits::entry_bytes); }
  size_t slots_per_batch() const { return (batch_bytes() + limits::entry_bytes - 1) / limits::entry_bytes; }
  /// What one voter is given for one batch.
  size_t share_bytes_per_batch() const;
};

}  // namespace sherd::line_rate
