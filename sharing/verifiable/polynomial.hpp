// Polynomials over a Field. The x are public. Nothing here branches on a coefficient or a value, and coefficients are
// wiped.
#pragma once

#include <vector>

#include "base/limits.hpp"
#include "sharing/verifiable/vss.hpp"
#include "sharing/wipe.hpp"

namespace sherd::verifiable {

class Polynomial {
 public:
  /// Uniform among those of at most that degree that take, at each pin's x, that part of the pin.
  Polynomial(const Field& field, unsigned degree, std::span<const Pin> pins, Exponent Pin::* part,
             Randomness& randomness);

  /// Lowest first.
  std::span<const Exponent> coefficients() const { return {coefficients_.value.data(), count_}; }
  Exponent at(uint8_t x) const;

 private:
  const Field& field_;
  size_t count_;
  Wiped<std::array<Exponent, limits::voters>> coefficients_;
};

/// The weights that turn a polynomial's values at these distinct points into its value at x.
std::vector<Exponent> weights_at(const Field& field, std::span<const uint8_t> points, uint8_t x);

/// The x of the first `count`.
template <typename What>
std::vector<uint8_t> first_points(std::span<const From<What>> items, size_t count) {
  SHERD_ASSERT(count <= items.size());
  std::vector<uint8_t> points(count);
  for (size_t index = 0; index < count; ++index) points[index] = items[index].x;
  return points;
}

/// The value at x of the polynomial of that degree through the first items. `value_of` takes a What.
template <typename What>
Exponent interpolate(const Field& field, unsigned degree, std::span<const From<What>> items, uint8_t x, auto value_of) {
  const std::vector<Exponent> weights = weights_at(field, first_points(items, degree + 1), x);
  Exponent sum{};
  for (size_t index = 0; index < weights.size(); ++index)
    sum = field.add(sum, field.multiply(weights[index], value_of(items[index].what)));
  return sum;
}

}  // namespace sherd::verifiable
