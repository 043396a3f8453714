// Holds the sidecar's changes until the leader's pipeline has room, cuts large ones into pieces, and draws each
// entry's polynomial. The sidecar bounds how much waits here.
#pragma once

#include <deque>

#include "protocol/leader.hpp"

namespace sherd {

class Batcher {
 public:
  Batcher(const Cluster& cluster, const Tuning& tuning, Randomness& randomness)
      : cluster_(cluster), tuning_(tuning), randomness_(randomness) {}

  /// Anything but a Confirm.
  void add(SidecarRequest request);
  /// Proposes what fits, and drops what was meant for any other ballot. `leader` may be null.
  bool feed(Leader* leader);

 private:
  /// True once the request is done with.
  bool carry_out(const SidecarRequest& request, Leader& leader);
  DealtEntry next_piece(const Bytes& change);

  const Cluster& cluster_;
  const Tuning& tuning_;
  Randomness& randomness_;
  std::deque<SidecarRequest> waiting_;
  /// How much of the oldest has been proposed.
  size_t proposed_bytes_ = 0;
};

}  // namespace sherd
