// What a holder can do with its own Shamir share of bytes, knowing nothing of the secret.
#pragma once

#include "base/bytes.hpp"

namespace sherd::sharing {

/// sum += weight * bytes, in GF(2^8). They are of one size, and the weight is public.
void add_scaled(MutableBytes sum, ByteView bytes, uint8_t weight = 1);

}  // namespace sherd::sharing
