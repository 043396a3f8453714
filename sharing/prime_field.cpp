#include "sharing/prime_field.hpp"

#include "sharing/wipe.hpp"

namespace sherd {

Element Element::reduced(Wide value) {
  value = (value & prime) + (value >> bits);
  // Adding one carries into bit 127 exactly if the prime must come off.
  value = (value + ((value + 1) >> bits)) & prime;
  return {static_cast<uint64_t>(value), static_cast<uint64_t>(value >> 64)};
}

Element Element::of(int64_t integer) {
  constexpr uint64_t bias = uint64_t{1} << 63;
  return Element{static_cast<uint64_t>(integer) ^ bias} - Element{bias};
}

Element Element::from_random(const uint8_t* bytes) {
  Wide value = 0;
  std::memcpy(&value, bytes, sizeof value);
  return reduced(value & prime);
}

int Element::sign() const { return static_cast<int>((low | high) != 0) - 2 * static_cast<int>(high >> 62); }

std::optional<int64_t> Element::integer() const {
  constexpr uint64_t bias = uint64_t{1} << 63;
  const Element biased = *this + Element{bias};
  return biased.high == 0 ? std::optional(static_cast<int64_t>(biased.low ^ bias)) : std::nullopt;
}

Element Element::operator*(Element other) const {
  // 2^128 is congruent to 2, and each high half has 63 bits, so none of these overflows.
  const Wide middle = Wide{low} * other.high + Wide{high} * other.low;
  const Wide above = Wide{high} * other.high + (middle >> 64);
  return reduced(Wide{low} * other.low) + reduced(middle << 64) + reduced(above << 1);
}

Element Element::inverse() const {
  Element power{1};
  for (unsigned bit = bits; bit-- != 0;) {
    power = power * power;
    if (((prime - 2) >> bit & 1) != 0) power = power * *this;
  }
  return power;
}

std::vector<Element> draw_elements(size_t count, Randomness& randomness) {
  std::vector<Element> elements(count);
  if (count == 0) return elements;
  WipedBuffer bytes(count * sizeof(Wide));
  randomness.fill(bytes.span());
  for (size_t index = 0; index < count; ++index)
    elements[index] = Element::from_random(bytes.data() + index * sizeof(Wide));
  return elements;
}

std::vector<std::vector<Element>> deal_elements(std::span<const Element> secrets, unsigned threshold,
                                                std::span<const uint8_t> xs, Randomness& randomness) {
  const size_t degree = threshold - 1;
  std::vector<Element> coefficients = draw_elements(secrets.size() * degree, randomness);
  std::vector<std::vector<Element>> shares;
  for (const uint8_t x : xs) {
    std::vector<Element>& own = shares.emplace_back(secrets.size());
    for (size_t index = 0; index < secrets.size(); ++index) {
      Element sum;
      for (size_t power = 0; power < degree; ++power) sum = (sum + coefficients[index * degree + power]) * Element{x};
      own[index] = sum + secrets[index];
    }
  }
  if (!coefficients.empty()) explicit_bzero(coefficients.data(), coefficients.size() * sizeof(Element));
  return shares;
}

std::vector<Element> element_weights(std::span<const uint8_t> points, uint8_t x) {
  static const std::array<Element, 256> inverses = [] {
    std::array<Element, 256> table{};
    for (uint64_t value = 1; value < table.size(); ++value) table[value] = Element{value}.inverse();
    return table;
  }();
  std::vector<Element> weights;
  for (const uint8_t point : points) {
    Element weight{1};
    for (const uint8_t other : points) {
      if (other == point) continue;
      weight = weight * (point > other ? Element::of(x - other) * inverses[point - other]
                                       : Element::of(other - x) * inverses[other - point]);
    }
    weights.push_back(weight);
  }
  return weights;
}

}  // namespace sherd
