#include "sharing/verifiable/bls12_381.hpp"

#include <bit>

#include "sharing/verifiable/small_integers.hpp"
#include "sharing/wipe.hpp"

namespace sherd::verifiable::bls {
namespace {

constexpr size_t exponent_bits = 255;

/// blst's assembly reads a scalar as words.
struct alignas(limb_t) Aligned {
  Aligned() = default;
  explicit Aligned(const Exponent& exponent) : scalar(std::bit_cast<blst_scalar>(exponent)) {}
  Aligned(const Aligned&) = delete;
  ~Aligned() { explicit_bzero(&scalar, sizeof scalar); }

  Exponent exponent() const { return std::bit_cast<Exponent>(scalar); }

  blst_scalar scalar{};
};

// What blst's arithmetic on scalars returns is only whether the result is nonzero.
class Scalars final : public Field {
 public:
  bool well_formed(const Exponent& exponent) const override {
    const Aligned operand(exponent);
    return blst_scalar_fr_check(&operand.scalar);
  }
  Exponent of(int64_t integer) const override { return exponent_of(*this, integer); }
  Exponent from_random(std::span<const uint8_t, 64> bytes) const override {
    Aligned reduced;
    blst_scalar_from_le_bytes(&reduced.scalar, bytes.data(), bytes.size());
    return reduced.exponent();
  }
  Exponent add(const Exponent& left, const Exponent& right) const override {
    return apply(blst_sk_add_n_check, Aligned(left), Aligned(right));
  }
  Exponent subtract(const Exponent& left, const Exponent& right) const override {
    return apply(blst_sk_sub_n_check, Aligned(left), Aligned(right));
  }
  Exponent multiply(const Exponent& left, const Exponent& right) const override {
    return apply(blst_sk_mul_n_check, Aligned(left), Aligned(right));
  }
  Exponent invert(const Exponent& exponent) const override {
    const Aligned operand(exponent);
    Aligned inverse;
    blst_sk_inverse(&inverse.scalar, &operand.scalar);
    return inverse.exponent();
  }

 private:
  static Exponent apply(auto operation, const Aligned& left, const Aligned& right) {
    Aligned result;
    operation(&result.scalar, &left.scalar, &right.scalar);
    return result.exponent();
  }
};

std::optional<blst_p1_affine> on_curve(ByteView bytes) {
  blst_p1_affine point;
  if (bytes.size() != sizeof(G1::Encoded) || blst_p1_uncompress(&point, bytes.data()) != BLST_SUCCESS)
    return std::nullopt;
  return point;
}

}  // namespace

const Field& scalars() {
  static const Scalars field;
  return field;
}

G1 G1::base() {
  G1 base;
  base.point_ = *blst_p1_generator();
  return base;
}

std::optional<G1> G1::decode(ByteView bytes) {
  const std::optional<blst_p1_affine> point = on_curve(bytes);
  if (!point || !blst_p1_affine_in_g1(&*point)) return std::nullopt;
  G1 decoded;
  blst_p1_from_affine(&decoded.point_, &*point);
  return decoded;
}

G1 G1::decode_again(ByteView bytes) {
  const std::optional<blst_p1_affine> point = on_curve(bytes);
  SHERD_ASSERT(point.has_value());
  G1 decoded;
  blst_p1_from_affine(&decoded.point_, &*point);
  return decoded;
}

G1::Encoded G1::encode() const {
  Encoded bytes;
  blst_p1_compress(bytes.data(), &point_);
  return bytes;
}

G1 G1::operator+(const G1& other) const {
  G1 sum;
  blst_p1_add_or_double(&sum.point_, &point_, &other.point_);
  return sum;
}

G1 G1::operator-(const G1& other) const {
  G1 negated = other;
  blst_p1_cneg(&negated.point_, true);
  return *this + negated;
}

G1 G1::operator*(const Exponent& exponent) const {
  G1 product;
  blst_p1_mult(&product.point_, &point_, exponent.data(), exponent_bits);
  return product;
}

G1 G1::times_small(uint8_t x) const {
  G1 product;
  for (auto bit = static_cast<unsigned>(std::bit_width(x)); bit-- != 0;) {
    blst_p1_double(&product.point_, &product.point_);
    if ((x >> bit & 1) != 0) product = product + *this;
  }
  return product;
}

const G2& G2::base() {
  static const G2 base(*blst_p2_affine_generator());
  return base;
}

G2::Encoded G2::encode_multiple(const Exponent& exponent) {
  blst_p2 product;
  blst_p2_mult(&product, blst_p2_generator(), exponent.data(), exponent_bits);
  Encoded bytes;
  blst_p2_compress(bytes.data(), &product);
  return bytes;
}

std::optional<G2> G2::decode(ByteView bytes) {
  blst_p2_affine point;
  if (bytes.size() != sizeof(Encoded) || blst_p2_uncompress(&point, bytes.data()) != BLST_SUCCESS ||
      blst_p2_affine_is_inf(&point) || !blst_p2_affine_in_g2(&point))
    return std::nullopt;
  return G2(point);
}

blst_fp12 G2::miller_loop(const G1& point) const {
  blst_p1_affine affine;
  blst_p1_to_affine(&affine, &point.point_);
  blst_fp12 result;
  blst_miller_loop_lines(&result, lines_.data(), &affine);
  return result;
}

bool G2::scales(const G1& point, const G1& multiple) const {
  // blst's loop over prepared lines has no case for the identity.
  if (blst_p1_is_inf(&point.point_) || blst_p1_is_inf(&multiple.point_)) return point == multiple;
  const blst_fp12 left = miller_loop(point);
  const blst_fp12 right = base().miller_loop(multiple);
  return blst_fp12_finalverify(&left, &right);
}

}  // namespace sherd::verifiable::bls
