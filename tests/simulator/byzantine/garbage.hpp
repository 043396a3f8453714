// Changes a few fields of a message at random, at any depth. What it gives still decodes.
#pragma once

#include "protocol/byzantine/peer_messages.hpp"
#include "tests/sim/seeded_randomness.hpp"

namespace sherd::byzantine::simulated {

void scramble(PeerMessage& message, sim::SeededRandomness& random);
void scramble(ToDealer& message, sim::SeededRandomness& random);
void scramble(Findings& findings, sim::SeededRandomness& random);
void scramble(Core& core, sim::SeededRandomness& random);
void scramble(Branch& branch, sim::SeededRandomness& random);
void scramble(Body& body, sim::SeededRandomness& random);
void scramble(Deal& deal, sim::SeededRandomness& random);

}  // namespace sherd::byzantine::simulated
