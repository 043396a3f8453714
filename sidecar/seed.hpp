// As much of the next epoch's seed as a sidecar that keeps its state must know.
#pragma once

#include "protocol/identifiers.hpp"

namespace sherd::sidecar {

struct Seed {
  /// In which it was dealt.
  Ballot leader;
  /// Its entries follow this one, and have the same origin.
  EntryId base;
};

}  // namespace sherd::sidecar
