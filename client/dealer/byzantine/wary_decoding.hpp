// Decodes what a node that may be lying sends. An empty share is one byte in a frame and up to 81 in memory, so a list
// that is longer than any true one is refused before it is built.
#pragma once

#include "protocol/byzantine/dealer_messages.hpp"

namespace sherd::dealer {

/// As decode() would, for all that a correct node sends.
std::optional<byzantine::ToDealer> decode_warily(const Bytes& frame);

}  // namespace sherd::dealer
