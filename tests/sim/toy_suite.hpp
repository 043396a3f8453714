// Stand-ins for the curve and the signatures, a hundred times quicker. The algebra is the same, but anyone who tried
// could take a logarithm or forge a signature.
#pragma once

#include "protocol/byzantine/peer_messages.hpp"

namespace sherd::sim {

/// Its group is the integers modulo 2^61 - 1 under addition, and a signature is a hash with the public key.
byzantine::Suite toy_suite();

/// Signs anew whatever the sender of such a message signs, with any suite.
inline void sign_as(const byzantine::Council& council, const byzantine::Secrets& secrets, NodeId sender,
                    byzantine::Consensus& message) {
  std::visit(
      [&](auto& each) {
        if constexpr (requires { each.by; }) each.by = {sender, council.sign(secrets, each.statement(council))};
        if constexpr (requires { each.signature; }) each.signature = council.sign(secrets, each.statement(council));
      },
      message);
}

}  // namespace sherd::sim
