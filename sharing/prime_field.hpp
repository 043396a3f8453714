// The integers modulo the prime 2^127 - 1, in which nodes add and multiply what they cannot see. An element stands for
// the integer of least magnitude that it is congruent to. No arithmetic here branches on an element.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/randomness.hpp"

namespace sherd {

__extension__ using Wide = unsigned __int128;

struct Element {
  static constexpr unsigned bits = 127;
  static constexpr Wide prime = (Wide{1} << bits) - 1;

  /// Together less than the prime, unless it is from a peer and has not been checked.
  uint64_t low = 0;
  uint64_t high = 0;

  static Element reduced(Wide value);
  static Element of(int64_t integer);
  /// Within 2^-126 of uniform, if the 16 bytes are.
  static Element from_random(const uint8_t* bytes);

  Wide wide() const { return Wide{high} << 64 | low; }
  bool well_formed() const { return wide() < prime; }
  /// -1, 0 or 1.
  int sign() const;
  /// Nothing if it does not fit.
  std::optional<int64_t> integer() const;
  /// Of a nonzero element.
  Element inverse() const;

  Element operator+(Element other) const { return reduced(wide() + other.wide()); }
  Element operator-(Element other) const { return reduced(wide() + (prime - other.wide())); }
  Element operator*(Element other) const;
  bool operator==(const Element&) const = default;
  static auto fields(auto& self) { return std::tie(self.low, self.high); }
};

std::vector<Element> draw_elements(size_t count, Randomness& randomness);

/// A fresh polynomial of degree `threshold` - 1 for each secret. Gives, for each x in turn, its shares of them all.
std::vector<std::vector<Element>> deal_elements(std::span<const Element> secrets, unsigned threshold,
                                                std::span<const uint8_t> xs, Randomness& randomness);

/// The weights that turn a polynomial's values at these distinct points into its value at x. The secret is at zero.
std::vector<Element> element_weights(std::span<const uint8_t> points, uint8_t x);

}  // namespace sherd
