// The coins of one slot, from the nodes' shares. Each share is verified, so a liar can only hold its own back.
//
// The threshold coin is the council's PRF of the slot and its batch, and takes 2f + 1 parts. The agreed coin is a hash
// of the secrets that f + 1 nodes contributed, which were ordered before anyone could open them. The view is in
// neither.
#pragma once

#include <map>

#include "protocol/byzantine/state.hpp"

namespace sherd::byzantine {

class Toss {
 public:
  /// For the slot that the state executes next.
  Toss(const Council& council, const State& state, const Batch& batch);

  const CoinNeeds& needs() const { return needs_; }
  CoinShares own_shares(const Secrets& secrets) const;
  /// False if they are wrong. Only a node's first count, and only as far as they are still needed.
  bool take(NodeId from, const CoinShares& shares);
  /// Nothing until there are enough.
  std::optional<Coins> coins() const;

 private:
  struct Contributed {
    Commitment commitment;
    std::optional<Opening> own;
    std::vector<verifiable::From<Opening>> openings;
  };

  const Council& council_;
  Slot slot_;
  CoinNeeds needs_;
  Digest input_{};
  NodeSet heard_;
  std::vector<verifiable::From<verifiable::PrfPart>> parts_;
  std::vector<Contributed> contributions_;
};

}  // namespace sherd::byzantine
