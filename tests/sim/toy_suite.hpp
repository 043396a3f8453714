// Stand-ins for the curve and the signatures, a hundred times quicker. The algebra is the same, but anyone who tried
// could take a logarithm or forge a signature.
#pragma once

#include "protocol/byzantine/council.hpp"

namespace sherd::sim {

/// Its group is the integers modulo 2^61 - 1 under addition, and a signature is a hash with the public key.
byzantine::Suite toy_suite();

}  // namespace sherd::sim
