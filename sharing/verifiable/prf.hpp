// The distributed PRF of Naor, Pinkas and Reingold: F(input) = hash(input, key * H(input)), with the key in Shamir
// shares. Each holder's part comes with a proof that it used its own share.
#pragma once

#include "sharing/verifiable/vss.hpp"

namespace sherd::verifiable {

using PrfOutput = std::array<uint8_t, 64>;

/// Feldman's commitments to the coefficients of the key's polynomial, from which each holder's public key follows.
struct PrfPublic {
  std::vector<Point> coefficients;

  bool operator==(const PrfPublic&) const = default;
  static auto fields(auto& self) { return std::tie(self.coefficients); }
};

struct PrfKey {
  Exponent secret{};
  PrfPublic published;
  /// That for x is at x - 1.
  std::vector<Exponent> shares;
};

struct PrfPart {
  Point point{};
  Exponent challenge{};
  Exponent response{};
  static auto fields(auto& self) { return std::tie(self.point, self.challenge, self.response); }
};

/// It takes `threshold` parts to evaluate.
PrfKey deal_prf_key(const Group& group, unsigned threshold, unsigned holders, Randomness& randomness);
bool well_formed(const Group& group, const PrfPublic& published, unsigned threshold);
/// Of a well-formed key. It is base_times() that holder's share.
Point holder_key(const Group& group, const PrfPublic& published, uint8_t x);

PrfOutput evaluate_prf(const Group& group, const Exponent& secret, ByteView input);
/// It needs no randomness.
PrfPart contribute_to_prf(const Group& group, const Exponent& share, ByteView input);
/// It takes any part at all.
bool verify_prf_part(const Group& group, const Point& holder_key, ByteView input, const PrfPart& part);
/// From exactly as many verified parts as the threshold, with distinct x.
PrfOutput combine_prf(const Group& group, ByteView input, std::span<const From<PrfPart>> parts);

/// HKDF-SHA-256 of a uniform or nearly uniform secret, for one index. At most 8,160 bytes.
void expand(ByteView secret, std::string_view purpose, uint64_t index, MutableBytes out);

}  // namespace sherd::verifiable
