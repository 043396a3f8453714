// ristretto255 on libsodium, which takes and gives only encoded points. An addition therefore costs about a quarter of
// a multiplication, and the way to be quick is to make few calls.
#include <sodium/crypto_core_ristretto255.h>
#include <sodium/crypto_scalarmult_ristretto255.h>
#include <sodium/utils.h>

#include <algorithm>
#include <bit>

#include "base/limits.hpp"
#include "sharing/verifiable/group.hpp"
#include "sharing/verifiable/hasher.hpp"
#include "sharing/verifiable/small_integers.hpp"

namespace sherd::verifiable {
namespace {

class Scalars final : public Field {
 public:
  Scalars() : largest_(of(-1)) {
    for (unsigned distance = 1; distance < reciprocals_.size(); ++distance)
      reciprocals_[distance] = invert(of(distance));
  }

  bool well_formed(const Exponent& exponent) const override {
    return sodium_compare(exponent.data(), largest_.data(), exponent.size()) <= 0;
  }
  Exponent of(int64_t integer) const override { return exponent_of(*this, integer); }
  Exponent from_random(std::span<const uint8_t, 64> bytes) const override {
    Exponent reduced;
    crypto_core_ristretto255_scalar_reduce(reduced.data(), bytes.data());
    return reduced;
  }
  Exponent add(const Exponent& left, const Exponent& right) const override {
    return apply(crypto_core_ristretto255_scalar_add, left, right);
  }
  Exponent subtract(const Exponent& left, const Exponent& right) const override {
    return apply(crypto_core_ristretto255_scalar_sub, left, right);
  }
  Exponent multiply(const Exponent& left, const Exponent& right) const override {
    return apply(crypto_core_ristretto255_scalar_mul, left, right);
  }
  Exponent invert(const Exponent& exponent) const override {
    Exponent inverse;
    const bool nonzero = crypto_core_ristretto255_scalar_invert(inverse.data(), exponent.data()) == 0;
    SHERD_ASSERT(nonzero);
    return inverse;
  }
  Exponent reciprocal(uint8_t distance) const override {
    return distance != 0 && distance < reciprocals_.size() ? reciprocals_[distance] : Field::reciprocal(distance);
  }

 private:
  static Exponent apply(auto operation, const Exponent& left, const Exponent& right) {
    Exponent result;
    operation(result.data(), left.data(), right.data());
    return result;
  }

  Exponent largest_;
  std::array<Exponent, limits::voters + 1> reciprocals_{};
};

/// No encoding has it. libsodium 1.0.18 ignores it, which would give each point two.
bool has_top_bit(const Point& point) { return (point.back() & 0x80) != 0; }

/// False if either does not decode.
bool add_to(Point& sum, const Point& term) {
  return crypto_core_ristretto255_add(sum.data(), sum.data(), term.data()) == 0;
}

/// libsodium returns -1 both for a product that is the identity, which it writes, and for a point that does not
/// decode, when it writes nothing. A top bit left in the result tells them apart.
Point product_by(auto multiplication) {
  Point product{};
  product.back() = 0x80;
  [[maybe_unused]] const int status = multiplication(product.data());
  return product;
}

/// For a public x. False if it finds that the point does not decode.
bool scale(Point& point, uint8_t x) {
  constexpr int additions_in_a_multiplication = 4;
  const int doublings = static_cast<int>(std::bit_width(x)) - 1;
  if (x == 0 || doublings + std::popcount(x) - 1 > additions_in_a_multiplication) {
    const Exponent factor{x};
    point = product_by([&](uint8_t* out) { return crypto_scalarmult_ristretto255(out, factor.data(), point.data()); });
    return !has_top_bit(point);
  }
  const Point once = point;
  for (int bit = doublings; bit-- != 0;) {
    if (!add_to(point, point) || ((x >> bit & 1) != 0 && !add_to(point, once))) return false;
  }
  return true;
}

class Ristretto final : public Group {
 public:
  Ristretto() { start_sodium(); }

  const Field& field() const override { return scalars_; }
  bool well_formed(const Point& point) const override {
    return !has_top_bit(point) && crypto_core_ristretto255_is_valid_point(point.data()) == 1;
  }
  Point base_times(const Exponent& exponent) const override {
    return product_by([&](uint8_t* out) { return crypto_scalarmult_ristretto255_base(out, exponent.data()); });
  }
  Point times(const Point& point, const Exponent& exponent) const override {
    const Point product =
        product_by([&](uint8_t* out) { return crypto_scalarmult_ristretto255(out, exponent.data(), point.data()); });
    SHERD_ASSERT(!has_top_bit(product));
    return product;
  }
  Point add(const Point& left, const Point& right) const override {
    Point sum = left;
    const bool both_decode = add_to(sum, right);
    SHERD_ASSERT(both_decode);
    return sum;
  }
  Point subtract(const Point& left, const Point& right) const override {
    Point difference;
    const bool both_decode = crypto_core_ristretto255_sub(difference.data(), left.data(), right.data()) == 0;
    SHERD_ASSERT(both_decode);
    return difference;
  }
  Point from_random(std::span<const uint8_t, 64> bytes) const override {
    Point point;
    crypto_core_ristretto255_from_hash(point.data(), bytes.data());
    return point;
  }

  /// The arithmetic decodes every coefficient, so that is check enough.
  std::optional<Point> evaluate(std::span<const Point> coefficients, uint8_t x) const override {
    if (coefficients.size() < 2) return Group::evaluate(coefficients, x);
    if (std::ranges::any_of(coefficients, has_top_bit)) return std::nullopt;
    Point sum = coefficients.back();
    for (size_t power = coefficients.size() - 1; power-- != 0;) {
      if (!scale(sum, x) || !add_to(sum, coefficients[power])) return std::nullopt;
    }
    return sum;
  }

 private:
  Scalars scalars_;
};

}  // namespace

const Group& ristretto255() {
  static const Ristretto group;
  return group;
}

}  // namespace sherd::verifiable
