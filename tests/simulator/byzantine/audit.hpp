// Whether what a correct node says would still be true of it after a power cut at that instant.
#pragma once

#include "protocol/byzantine/peer_messages.hpp"
#include "tests/simulator/byzantine/fleet.hpp"

namespace sherd::byzantine::simulated {

/// As the message leaves. Reading a disk costs as much as a restart, so it takes only a sample.
void audit(Fleet& fleet, const Machine& sender, const Consensus& message);

}  // namespace sherd::byzantine::simulated
