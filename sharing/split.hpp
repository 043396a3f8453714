// Secret sharing in three calls, for whole secrets in memory. Unlike Dealing, these check their arguments and throw
// Error. They do not detect a share whose bytes were altered.
#pragma once

#include <vector>

#include "sharing/dealing.hpp"

namespace sherd {

/// The public facts of one split. Keep them with the shares.
struct SplitShape {
  Scheme scheme = Scheme::shamir;
  unsigned threshold = 0;
  size_t secret_bytes = 0;
};

struct Split {
  SplitShape shape;
  /// For x = 1, 2, ... in order.
  std::vector<HeldShare> shares;
};

/// 1 <= threshold <= holders <= limits::voters. The randomness is the operating system's.
Split split(const Plaintext& secret, unsigned threshold, unsigned holders, Scheme scheme = Scheme::shamir,
            CoefficientSource source = CoefficientSource::aes_ctr);

/// From any `shape.threshold` or more shares, in any order.
Plaintext combine(const SplitShape& shape, std::span<const HeldShare> shares);

/// The very share that the holder at x was dealt, or would have been.
Share regenerate(const SplitShape& shape, std::span<const HeldShare> shares, uint8_t x);

}  // namespace sherd
