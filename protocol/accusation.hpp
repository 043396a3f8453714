// What a node of a Byzantine cluster holds against another. It is that node's word: only f + 1 of them make a proof.
#pragma once

#include <string>
#include <vector>

#include "protocol/identifiers.hpp"

namespace sherd {

/// Each is something that no correct node ever does, however slow it is.
enum class Offence : uint8_t {
  /// It voted for, or proposed, two things in one place.
  equivocation = 1,
  /// A signature or a proof that it sent does not hold.
  forgery = 2,
  wrong_share = 3,
  /// It told a dealer of an outcome or a record that f + 1 others contradict.
  wrong_answer = 4,
  false_help = 5,
  wrong_coin_share = 6,
  /// It sent a state, a request or a decision that is not the agreed one.
  wrong_state = 7,
};

struct Accusation {
  NodeId node;
  Offence offence = Offence::equivocation;
  /// The client whose dealer says so. Empty if this node saw it.
  std::string witness;

  auto operator<=>(const Accusation&) const = default;
  static auto fields(auto& self) { return std::tie(self.node, self.offence, self.witness); }
};

/// Only an administrator may ask. All that is held against the pardoned is forgotten first.
struct AccusationsRequest {
  std::vector<NodeId> pardoned;
  static auto fields(auto& self) { return std::tie(self.pardoned); }
};

struct Accusations {
  std::vector<Accusation> all;
  static auto fields(auto& self) { return std::tie(self.all); }
};

}  // namespace sherd
