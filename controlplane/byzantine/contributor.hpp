// Keeps a node's contributions to the agreed coin in stock, from when a client first asks for that coin. Each is a
// random secret, shared verifiably and ordered like any request, and is opened only when a draw uses it up.
#pragma once

#include "protocol/byzantine/replica.hpp"

namespace sherd::byzantine {

class Contributor {
 public:
  Contributor(Surroundings& around, Replica& replica, Randomness& randomness)
      : around_(around), replica_(replica), randomness_(randomness) {}

  bool poll();
  /// A contribution of any node, this one too.
  void take(NodeId from, Deal deal);

 private:
  Surroundings& around_;
  Replica& replica_;
  Randomness& randomness_;
  /// The one that is not yet ordered.
  uint64_t sequence_ = 0;
  Bytes body_;
  std::vector<Opening> openings_;
  Instant send_at_{};
};

}  // namespace sherd::byzantine
