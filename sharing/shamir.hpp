// Shamir's scheme, byte by byte: a share is the value at the holder's x of a polynomial whose constant term is the
// secret byte. The other coefficients are uniform over the whole field, zero included; without zero, a share byte at
// threshold two would never equal the secret byte.
#pragma once

#include "sharing/dealing.hpp"

namespace sherd::sharing {

std::shared_ptr<const Dealing> deal_shamir(unsigned threshold, Plaintext secret, CoefficientSource source,
                                           Randomness& randomness);

}  // namespace sherd::sharing
