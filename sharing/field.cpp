#include "sharing/field.hpp"

#include "base/assert.hpp"
#include "sharing/kernels/kernel.hpp"

namespace sherd::sharing {
namespace {

constexpr unsigned group_order = 255;

constexpr uint8_t doubled(uint8_t value) { return static_cast<uint8_t>(value << 1 ^ (value >> 7) * reduction_byte); }

struct Logarithms {
  std::array<uint8_t, 256> of{};
  /// Two periods, so that a sum of two logarithms needs no reduction.
  std::array<uint8_t, 2 * group_order> power{};
};

constexpr Logarithms logarithms = [] {
  Logarithms tables;
  uint8_t value = 1;
  for (unsigned exponent = 0; exponent < group_order; ++exponent, value = doubled(value)) {
    tables.of[value] = static_cast<uint8_t>(exponent);
    tables.power[exponent] = tables.power[exponent + group_order] = value;
  }
  return tables;
}();

constexpr uint8_t product_of(unsigned left, unsigned right) {
  return left == 0 || right == 0 ? 0 : logarithms.power[logarithms.of[left] + logarithms.of[right]];
}

constexpr Factor prepare_factor(unsigned value) {
  Factor factor{};
  for (unsigned nibble = 0; nibble < 16; ++nibble) {
    factor.times_low_nibble[nibble] = product_of(value, nibble);
    factor.times_high_nibble[nibble] = product_of(value, nibble << 4);
  }
  // gf2p8affine takes output bit i from the parity of the input masked by byte 7 - i of the matrix.
  for (unsigned input_bit = 0; input_bit < 8; ++input_bit) {
    const uint64_t column = product_of(value, 1U << input_bit);
    for (unsigned output_bit = 0; output_bit < 8; ++output_bit) {
      factor.bit_matrix |= (column >> output_bit & 1) << (8 * (7 - output_bit) + input_bit);
    }
  }
  return factor;
}

}  // namespace

constinit const Factors factors = [] {
  Factors all{};
  for (unsigned value = 0; value < 256; ++value) all.of[value] = prepare_factor(value);
  return all;
}();

uint8_t multiply(uint8_t left, uint8_t right) { return product_of(left, right); }

uint8_t divide(uint8_t dividend, uint8_t divisor) {
  SHERD_ASSERT(divisor != 0);
  return dividend == 0 ? 0 : logarithms.power[logarithms.of[dividend] + group_order - logarithms.of[divisor]];
}

Weights powers_of(uint8_t x, unsigned count) {
  SHERD_ASSERT(count <= limits::voters);
  Weights powers{1};
  for (unsigned exponent = 1; exponent < count; ++exponent) powers[exponent] = multiply(powers[exponent - 1], x);
  return powers;
}

Interpolation::Interpolation(std::span<const uint8_t> points) : count_(points.size()) {
  SHERD_ASSERT(count_ >= 1 && count_ <= limits::voters);
  for (size_t index = 0; index < count_; ++index) {
    uint8_t spread = 1;
    for (size_t other = 0; other < count_; ++other) {
      if (other != index) spread = multiply(spread, points[index] ^ points[other]);
    }
    const bool points_are_distinct = spread != 0;
    SHERD_ASSERT(points_are_distinct);
    points_[index] = points[index];
    spreads_[index] = spread;
  }
}

std::optional<size_t> Interpolation::index_of(uint8_t x) const {
  for (size_t index = 0; index < count_; ++index) {
    if (points_[index] == x) return index;
  }
  return std::nullopt;
}

Weights Interpolation::weights_at(uint8_t x) const {
  Weights weights{};
  if (const auto point = index_of(x)) {
    weights[*point] = 1;
    return weights;
  }
  uint8_t all_distances = 1;
  for (size_t index = 0; index < count_; ++index) all_distances = multiply(all_distances, x ^ points_[index]);
  for (size_t index = 0; index < count_; ++index) {
    weights[index] = divide(all_distances, multiply(x ^ points_[index], spreads_[index]));
  }
  return weights;
}

}  // namespace sherd::sharing
