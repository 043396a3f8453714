// One request's operation with each node's shares of it, and the two ways to make one from a draft.
#pragma once

#include "client/dealer/draft.hpp"
#include "protocol/byzantine/request.hpp"
#include "sharing/dealing.hpp"

namespace sherd::dealer {

struct Parcel {
  byzantine::Operation operation;
  /// In the order of the seats, or none.
  std::vector<byzantine::Shares> shares;
  /// Of a BareWrite. Its shares are written only as they are sent.
  std::shared_ptr<const Dealing> bodies;

  byzantine::Shares shares_for(NodeId node) const;
};

/// Transactions in the clear, as a Byzantine cluster takes them: its integers have no bodies.
struct Manuscript {
  explicit Manuscript(Draft draft);

  std::vector<partition::Step> steps;
  Plaintext bodies;
  std::vector<Element> integers;
};

Parcel pack_bare(const Manuscript& manuscript, const byzantine::Council& council, CoefficientSource coefficients,
                 Randomness& randomness);
/// The PRF's key is used only if there are bodies.
Parcel pack_committed(const Manuscript& manuscript, const byzantine::Council& council, const verifiable::PrfKey& prf,
                      Randomness& randomness);

}  // namespace sherd::dealer
