#include "sharing/verifiable/prf.hpp"

#include <sodium/crypto_auth_hmacsha256.h>

#include <algorithm>

#include "base/codec.hpp"
#include "sharing/verifiable/hasher.hpp"
#include "sharing/verifiable/polynomial.hpp"

namespace sherd::verifiable {
namespace {

Point point_for(const Group& group, ByteView input) {
  return group.from_random(WideHasher("prf input").add(input).finish());
}

PrfOutput output_for(ByteView input, const Point& keyed) {
  return WideHasher("prf output").add(keyed).add(input).finish();
}

/// Chaum and Pedersen's proof that `key` and `part` are the same multiple of the group's base and of `hashed`.
struct Statement {
  Point key;
  Point hashed;
  Point part;

  Exponent challenge(const Field& field, const Point& on_base, const Point& on_hashed) const {
    return field.from_random(
        WideHasher("prf challenge").add(key).add(hashed).add(part).add(on_base).add(on_hashed).finish());
  }
};

}  // namespace

PrfKey deal_prf_key(const Group& group, unsigned threshold, unsigned holders, Randomness& randomness) {
  SHERD_ASSERT(threshold >= 1 && threshold <= holders && holders <= UINT8_MAX);
  const Polynomial polynomial(group.field(), threshold - 1, {}, &Pin::value, randomness);
  PrfKey key{polynomial.coefficients().front()};
  for (const Exponent& coefficient : polynomial.coefficients())
    key.published.coefficients.push_back(group.base_times(coefficient));
  key.shares.reserve(holders);
  for (unsigned x = 1; x <= holders; ++x) key.shares.push_back(polynomial.at(static_cast<uint8_t>(x)));
  return key;
}

bool well_formed(const Group& group, const PrfPublic& published, unsigned threshold) {
  return threshold != 0 && published.coefficients.size() == threshold &&
         std::ranges::all_of(published.coefficients, [&](const Point& point) { return group.well_formed(point); });
}

Point holder_key(const Group& group, const PrfPublic& published, uint8_t x) {
  const std::optional<Point> key = group.evaluate(published.coefficients, x);
  SHERD_ASSERT(key.has_value());
  return *key;
}

PrfOutput evaluate_prf(const Group& group, const Exponent& secret, ByteView input) {
  return output_for(input, group.times(point_for(group, input), secret));
}

PrfPart contribute_to_prf(const Group& group, const Exponent& share, ByteView input) {
  const Field& field = group.field();
  const Point hashed = point_for(group, input);
  const Statement statement{group.base_times(share), hashed, group.times(hashed, share)};
  // The share and `hashed` fix the whole statement, so one nonce never meets two challenges.
  Wiped<std::array<uint8_t, 64>> seed;
  seed.value = WideHasher("prf nonce").add(share).add(hashed).finish();
  Wiped<Exponent> nonce;
  nonce.value = field.from_random(seed.value);
  const Exponent challenge =
      statement.challenge(field, group.base_times(nonce.value), group.times(hashed, nonce.value));
  return {statement.part, challenge, field.subtract(nonce.value, field.multiply(challenge, share))};
}

bool verify_prf_part(const Group& group, const Point& holder_key, ByteView input, const PrfPart& part) {
  const Field& field = group.field();
  if (!field.well_formed(part.challenge) || !field.well_formed(part.response) || !group.well_formed(part.point))
    return false;
  const Statement statement{holder_key, point_for(group, input), part.point};
  const Point on_base = group.add(group.base_times(part.response), group.times(holder_key, part.challenge));
  const Point on_hashed =
      group.add(group.times(statement.hashed, part.response), group.times(part.point, part.challenge));
  return statement.challenge(field, on_base, on_hashed) == part.challenge;
}

PrfOutput combine_prf(const Group& group, ByteView input, std::span<const From<PrfPart>> parts) {
  SHERD_ASSERT(!parts.empty());
  const std::vector<Exponent> weights = weights_at(group.field(), first_points(parts, parts.size()), 0);
  Point keyed = group.times(parts[0].what.point, weights[0]);
  for (size_t index = 1; index < parts.size(); ++index)
    keyed = group.add(keyed, group.times(parts[index].what.point, weights[index]));
  return output_for(input, keyed);
}

// RFC 5869 with no salt. Its info is the purpose, and then the index in eight bytes. libsodium has HKDF only
// from 1.0.19.
void expand(ByteView secret, std::string_view purpose, uint64_t index, MutableBytes out) {
  using Block = std::array<uint8_t, crypto_auth_hmacsha256_BYTES>;
  SHERD_ASSERT(out.size() <= 255 * sizeof(Block));
  Wiped<crypto_auth_hmacsha256_state> state;
  const auto mac = [&](const Block& key, std::initializer_list<ByteView> pieces, Block& result) {
    crypto_auth_hmacsha256_init(&state.value, key.data(), key.size());
    for (const ByteView piece : pieces) crypto_auth_hmacsha256_update(&state.value, piece.data(), piece.size());
    crypto_auth_hmacsha256_final(&state.value, result.data());
  };
  Wiped<Block> key;
  mac(Block{}, {secret}, key.value);
  uint8_t encoded_index[sizeof index];
  store(encoded_index, index);
  Wiped<Block> block;
  for (uint8_t counter = 1; !out.empty(); ++counter) {
    const ByteView previous = counter == 1 ? ByteView() : ByteView(block.value);
    mac(key.value, {previous, bytes_of(purpose), encoded_index, {&counter, 1}}, block.value);
    const size_t count = std::min(out.size(), sizeof(Block));
    std::memcpy(out.data(), block.value.data(), count);
    out = out.subspan(count);
  }
}

}  // namespace sherd::verifiable
