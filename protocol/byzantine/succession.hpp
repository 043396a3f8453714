// The rules by which a view takes over from those before it. Every node applies them to the same signed messages.
#pragma once

#include "protocol/byzantine/peer_messages.hpp"

namespace sherd::byzantine {

/// Within the bounds of a correct one. It checks no signature.
bool has_shape(const Council& council, const ViewChange& change);
/// It has its shape, and it and all its proofs are signed as they claim.
bool holds(const Council& council, const ViewChange& change);
/// It has 2f + 1 of those, for its view, from distinct nodes.
bool holds(const Council& council, const NewView& announcement);

struct Bequest {
  Stable stable;
  /// For the slots that follow it.
  std::vector<Batch> batches;

  Slot last() const { return stable.slot + batches.size(); }
};

/// A batch that may have been decided was prepared by f + 1 correct nodes, and one of them is among any 2f + 1. No
/// later view has prepared another there. So each slot gets the batch that was prepared in the highest view, or an
/// empty one.
Bequest bequest_of(const NewView& announcement);

}  // namespace sherd::byzantine
