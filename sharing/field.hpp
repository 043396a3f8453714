// GF(2^8) modulo 0x11d, the field of ISA-L and libgfshare, for PUBLIC values only: coordinates and the weights that
// follow from them. These functions branch and index tables. Secret bytes go through a kernel instead.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "base/limits.hpp"

namespace sherd::sharing {

uint8_t multiply(uint8_t left, uint8_t right);
/// `divisor` is not zero.
uint8_t divide(uint8_t dividend, uint8_t divisor);

using Weights = std::array<uint8_t, limits::voters>;

/// 1, x, x^2, ...: the weights that turn `count` coefficients into the polynomial's value at x.
Weights powers_of(uint8_t x, unsigned count);

/// Lagrange interpolation through a fixed set of distinct points.
class Interpolation {
 public:
  explicit Interpolation(std::span<const uint8_t> points);

  /// Which of the points x is, if any.
  std::optional<size_t> index_of(uint8_t x) const;
  /// The weights that turn a polynomial's values at the points into its value at x.
  Weights weights_at(uint8_t x) const;

 private:
  size_t count_;
  std::array<uint8_t, limits::voters> points_{};
  /// For each point, the product of its distances to the others.
  std::array<uint8_t, limits::voters> spreads_{};
};

}  // namespace sherd::sharing
