#include "sharing/verifiable/polynomial.hpp"

namespace sherd::verifiable {
namespace {

/// dividend / (x - other)
Exponent over_distance(const Field& field, const Exponent& dividend, uint8_t x, uint8_t other) {
  SHERD_ASSERT(x != other);
  const auto distance = static_cast<uint8_t>(x > other ? x - other : other - x);
  const Exponent quotient = distance == 1 ? dividend : field.multiply(dividend, field.reciprocal(distance));
  return x > other ? quotient : field.subtract({}, quotient);
}

}  // namespace

// Newton's form: each step adds a multiple of a polynomial that is zero at all the pins before it.
Polynomial::Polynomial(const Field& field, unsigned degree, std::span<const Pin> pins, Exponent Pin::* part,
                       Randomness& randomness)
    : field_(field), count_(degree + 1) {
  SHERD_ASSERT(degree < limits::voters && pins.size() <= count_);
  auto& coefficients = coefficients_.value;
  coefficients = {};
  std::array<Exponent, limits::voters + 1> vanishing{field.of(1)};
  Wiped<Exponent> multiple;
  for (size_t step = 0; step < count_; ++step) {
    const bool pinned = step < pins.size();
    const uint8_t x = pinned ? pins[step].x : 0;
    if (pinned) {
      multiple.value = field.subtract(pins[step].*part, at(x));
      for (const Pin& earlier : pins.first(step)) multiple.value = over_distance(field, multiple.value, x, earlier.x);
    } else {
      multiple.value = field.draw(randomness);
    }
    for (size_t power = 0; power <= step; ++power)
      coefficients[power] = field.add(coefficients[power], field.multiply(multiple.value, vanishing[power]));

    const Exponent root = field.of(x);
    for (size_t power = step + 2; power-- != 0;) {
      vanishing[power] =
          field.subtract(power == 0 ? Exponent{} : vanishing[power - 1], field.multiply(root, vanishing[power]));
    }
  }
}

Exponent Polynomial::at(uint8_t x) const {
  const Exponent factor = field_.of(x);
  Exponent sum = coefficients_.value[count_ - 1];
  for (size_t power = count_ - 1; power-- != 0;)
    sum = field_.add(field_.multiply(sum, factor), coefficients_.value[power]);
  return sum;
}

std::vector<Exponent> weights_at(const Field& field, std::span<const uint8_t> points, uint8_t x) {
  std::vector<Exponent> weights(points.size(), field.of(1));
  for (size_t other = 0; other < points.size(); ++other) {
    const Exponent distance = field.of(x - points[other]);
    for (size_t index = 0; index < points.size(); ++index) {
      if (index != other)
        weights[index] = over_distance(field, field.multiply(weights[index], distance), points[index], points[other]);
    }
  }
  return weights;
}

}  // namespace sherd::verifiable
