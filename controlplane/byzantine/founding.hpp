// Draws a new Byzantine cluster's keys. Whoever runs it sees them all, and the secret of the KZG set-up.
#pragma once

#include "protocol/byzantine/council.hpp"

namespace sherd::byzantine {

struct Founding {
  Constitution constitution;
  /// In the order of the seats.
  std::vector<Secrets> secrets;
};

/// The draft has all but its keys and its set-up.
Founding found_council(Constitution draft, Randomness& randomness, Suite suite = {});

}  // namespace sherd::byzantine
