#include "sharing/verifiable/vss.hpp"

#include "sharing/verifiable/hasher.hpp"
#include "sharing/verifiable/polynomial.hpp"

namespace sherd::verifiable {

Dealt Vss::deal(const Exponent& secret, unsigned holders, Randomness& randomness) const {
  Wiped<Pin> pin;
  pin.value = {0, secret, field().draw(randomness)};
  return deal_through({&pin.value, 1}, holders, randomness);
}

bool Vss::verify(const Commitment& commitment, uint8_t x, const Opening& opening) const {
  const Claim claim{commitment, x, opening};
  return verify_all({&claim, 1});
}

Exponent Vss::reconstruct(std::span<const From<Opening>> openings) const {
  return interpolate(field(), degree(), openings, 0, [](const Opening& opening) { return opening.value; });
}

std::vector<Exponent> Vss::weights_for(std::span<const Claim> claims) const {
  std::vector<Exponent> weights(claims.size(), field().of(1));
  if (claims.size() < 2) return weights;
  // Commitments of the wrong size are refused whatever the weights, so the pieces need no counts.
  WideHasher hasher("vss claims");
  for (const Claim& claim : claims)
    hasher.add(claim.commitment.bytes.view()).add(claim.x).add(claim.opening.value).add(claim.opening.proof);
  const Exponent ratio = field().from_random(hasher.finish());
  for (size_t index = 1; index < weights.size(); ++index) weights[index] = field().multiply(weights[index - 1], ratio);
  return weights;
}

}  // namespace sherd::verifiable
