// Random inputs for the sharing tests.
#pragma once

#include <numeric>
#include <vector>

#include "sharing/dealing.hpp"
#include "tests/sim/seeded_randomness.hpp"

namespace sherd {

inline Plaintext random_secret(Randomness& randomness, size_t size) {
  Buffer bytes(size);
  randomness.fill(bytes.span());
  return {Bytes(std::move(bytes))};
}

/// Distinct values from 1 to `highest`, in random order.
inline std::vector<uint8_t> random_holders(sim::SeededRandomness& randomness, size_t count, size_t highest = 255) {
  std::vector<uint8_t> holders(highest);
  std::iota(holders.begin(), holders.end(), 1);
  for (size_t index = 0; index < count; ++index) {
    std::swap(holders[index], holders[index + randomness.below(highest - index)]);
  }
  holders.resize(count);
  return holders;
}

inline std::vector<HeldShare> shares_of(const Dealing& dealing, const std::vector<uint8_t>& holders) {
  std::vector<HeldShare> shares;
  shares.reserve(holders.size());
  for (const uint8_t x : holders) shares.push_back({x, dealing.share_for(x)});
  return shares;
}

}  // namespace sherd
