// A Reed-Solomon code indexed by x, on ISA-L. The fragment at x is the value there of the polynomials through the known
// fragments, so encoding and decoding are one operation, and any t fragments give all the others.
#pragma once

#include "sharing/dealing.hpp"
#include "sharing/field.hpp"

namespace sherd::sharing {

/// Writes bytes [offset, offset + count) of each target's fragment. `known` holds the fragments at the points of
/// `interpolation`, in their order.
void write_fragments(const Interpolation& interpolation, std::span<const uint8_t* const> known, size_t offset,
                     size_t count, std::span<const ShareTarget> targets);

}  // namespace sherd::sharing
