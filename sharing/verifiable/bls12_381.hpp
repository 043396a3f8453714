// The parts of BLS12-381 that KZG needs, as values, on blst. A G1 or a G2 is always in its subgroup of prime order, and
// multiplying one takes the same time whatever the exponent.
#pragma once

#include <blst.h>

#include "sharing/verifiable/group.hpp"

namespace sherd::verifiable::bls {

const Field& scalars();

class G1 {
 public:
  /// Compressed, as Zcash does it.
  using Encoded = std::array<uint8_t, 48>;

  /// The identity.
  G1() = default;
  static G1 base();
  /// It takes any bytes at all.
  static std::optional<G1> decode(ByteView bytes);
  /// For what decode() has accepted before. It skips the subgroup check, which is most of the cost.
  static G1 decode_again(ByteView bytes);
  Encoded encode() const;

  G1 operator+(const G1& other) const;
  G1 operator-(const G1& other) const;
  G1 operator*(const Exponent& exponent) const;
  /// For a public x.
  G1 times_small(uint8_t x) const;
  bool operator==(const G1& other) const { return blst_p1_is_equal(&point_, &other.point_); }

 private:
  friend class G2;
  blst_p1 point_{};
};

/// Never the identity. It is kept ready for pairing, in 20 KB.
class G2 {
 public:
  using Encoded = std::array<uint8_t, 96>;

  static const G2& base();
  static Encoded encode_multiple(const Exponent& exponent);
  /// It takes any bytes at all.
  static std::optional<G2> decode(ByteView bytes);

  /// Whether this is base() times some k for which `multiple` is `point` times k.
  bool scales(const G1& point, const G1& multiple) const;

 private:
  explicit G2(const blst_p2_affine& point) { blst_precompute_lines(lines_.data(), &point); }
  blst_fp12 miller_loop(const G1& point) const;

  std::array<blst_fp6, 68> lines_;
};

}  // namespace sherd::verifiable::bls
