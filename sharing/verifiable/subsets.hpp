// The search for a few true items among some false ones.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "base/limits.hpp"

namespace sherd::verifiable {

/// Offers each choice of `size` indices below `count`, in rising order, until one is accepted. It tries every choice
/// among the first k before any that needs a later one, so the likeliest items should come first.
bool any_subset(size_t count, size_t size, auto accept) {
  if (size == 0 || size > count || count > limits::voters) return false;
  for (uint32_t chosen = (1U << size) - 1; chosen < 1U << count;) {
    uint8_t indices[limits::voters];
    size_t filled = 0;
    for (uint32_t rest = chosen; rest != 0; rest &= rest - 1)
      indices[filled++] = static_cast<uint8_t>(std::countr_zero(rest));
    if (accept(std::span<const uint8_t>(indices, filled))) return true;
    // The next larger number with as many bits set.
    const uint32_t carried = chosen + (chosen & -chosen);
    chosen = carried | (chosen ^ carried) >> (std::countr_zero(chosen) + 2);
  }
  return false;
}

}  // namespace sherd::verifiable
