// The group, hashes, signatures, the PRF and the decoder.
#include <openssl/evp.h>
#include <openssl/kdf.h>

#include <catch2/catch.hpp>
#include <map>
#include <set>

#include "base/codec.hpp"
#include "sharing/verifiable/decoding.hpp"
#include "sharing/verifiable/prf.hpp"
#include "sharing/verifiable/signatures.hpp"
#include "sharing/verifiable/subsets.hpp"
#include "tests/unit/sharing/hex.hpp"
#include "tests/unit/sharing/samples.hpp"

namespace sherd::verifiable {
namespace {

using Xs = std::vector<uint8_t>;

Xs up_to(unsigned last) {
  Xs xs(last);
  std::iota(xs.begin(), xs.end(), 1);
  return xs;
}

TEST_CASE("ristretto255 gives the answers of RFC 9496") {
  const Group& group = ristretto255();
  const Point multiples[] = {{},
                             hex("e2f2ae0a6abc4e71a884a961c500515f58e30b6aa582dd8db6a65945e08d2d76"),
                             hex("6a493210f7499cd17fecb510ae0cea23a110e8d5b901f8acadd3095c73a3b919"),
                             hex("94741f5d5d52755ece4f23f044ee27d5d1ea1e2bd196b462166b16152a9d0259"),
                             hex("da80862773358b466ffadfe0b3293ab3d9fd53c5ea6c955358f568322daf6a57")};
  for (int k = 0; k <= 4; ++k) {
    CHECK(group.well_formed(multiples[k]));
    CHECK(group.base_times(group.field().of(k)) == multiples[k]);
    CHECK(group.times(multiples[1], group.field().of(k)) == multiples[k]);
    CHECK(group.times({}, group.field().of(k)) == Point{});
    CHECK(group.add(multiples[k], multiples[4 - k]) == multiples[4]);
    CHECK(group.subtract(multiples[4], multiples[k]) == multiples[4 - k]);
    CHECK(group.Group::subtract(multiples[4], multiples[k]) == multiples[4 - k]);
  }
  CHECK(group.from_random(hex<64>("5d1be09e3d0c82fc538112490e35701979d99e06ca3e2b5b54bffe8b4dc772c1"
                                  "4d98b696a1bbfb5ca32c436cc61c16563790306c79eaca7705668b47dffe5bb6")) ==
        hex("3066f82a1a747d45120d1740f14358531a8f04bbffe6a819f86dfe50f44a0a46"));
}

TEST_CASE("a point or an exponent has one encoding") {
  const Group& group = ristretto255();
  const Point base = group.base_times({1});
  Point top_bit = base;
  top_bit.back() |= 0x80;
  for (const Point& bad : {top_bit, Point{1}, hex("ecffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f"),
                           hex("edffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f")}) {
    CHECK_FALSE(group.well_formed(bad));
    for (const uint8_t x : Xs{0, 1, 2, 7, 15}) {
      CHECK_FALSE(group.evaluate(std::span(&bad, 1), x));
      CHECK_FALSE(group.evaluate(std::array{base, bad}, x));
      CHECK_FALSE(group.evaluate(std::array{bad, base}, x));
    }
  }
  Exponent order = hex("edd3f55c1a631258d69cf7a2def9de1400000000000000000000000000000010");
  CHECK_FALSE(group.field().well_formed(order));
  --order[0];
  CHECK(group.field().well_formed(order));
  CHECK(group.field().of(-1) == order);
}

TEST_CASE("evaluating by additions agrees with multiplying") {
  const Group& group = ristretto255();
  const Point coefficients[] = {group.base_times({5}), {}, group.base_times({3})};
  for (const uint8_t x : {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 255}) {
    const Point expected = group.base_times(group.field().of(5 + 3 * x * x));
    CHECK(group.evaluate(coefficients, x) == expected);
    CHECK(group.Group::evaluate(coefficients, x) == expected);
  }
}

TEST_CASE("an integer keeps its sign and size between the two fields") {
  const Field& field = ristretto255().field();
  for (const int64_t integer : {int64_t{0}, int64_t{1}, int64_t{-1}, INT64_MAX, INT64_MIN}) {
    CHECK(field.from_element(Element::of(integer)) == field.of(integer));
    CHECK(field.to_element(field.of(integer)) == Element::of(integer));
  }
  CHECK(field.from_element(Element::of(INT64_MAX) * Element::of(-INT64_MAX)) ==
        field.multiply(field.of(INT64_MAX), field.of(-INT64_MAX)));
  sim::SeededRandomness randomness(1);
  for (const Element element : draw_elements(200, randomness))
    CHECK(field.to_element(field.from_element(element)) == element);

  const Element largest = Element::reduced(Element::prime / 2);
  CHECK(field.to_element(field.from_element(largest)) == largest);
  CHECK(field.to_element(field.from_element(Element{} - largest)) == Element{} - largest);
  CHECK_FALSE(field.to_element(field.add(field.from_element(largest), field.of(1))));
  CHECK_FALSE(field.to_element(field.subtract(field.of(-1), field.from_element(largest))));
  CHECK_FALSE(field.to_element(field.draw(randomness)));
}

TEST_CASE("a digest is BLAKE2b-256, personalised by its domain") {
  // From Python's hashlib.blake2b(b"abc", digest_size=32, person=...).
  CHECK(digest_of("", bytes_of("abc")) == hex("bddd813c634239723171ef3fee98579b94964e3bb1cb3e427262c8c068d52319"));
  CHECK(digest_of("sixteen letters.", bytes_of("abc")) ==
        hex("99115f972c5bc35ea84085986ab7c55aa7c13e30968b65fa2a92beeb106a9ad0"));
}

TEST_CASE("Ed25519 has the keys of RFC 8032 and the signatures of OpenSSL") {
  const auto seed = hex("9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60");
  const SigningKey key = ed25519().key_from(seed);
  CHECK(public_half(key) == hex("d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a"));

  const Digest digest = digest_of("test", {});
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> theirs(
      EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, seed.data(), seed.size()), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  Signature signature{};
  size_t size = signature.size();
  REQUIRE(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, theirs.get()) == 1);
  REQUIRE(EVP_DigestSign(context.get(), signature.data(), &size, digest.data(), digest.size()) == 1);
  CHECK(ed25519().sign(key, digest) == signature);
  CHECK(ed25519().verify(public_half(key), digest, signature));

  CHECK_FALSE(ed25519().verify(public_half(key), digest_of("other", {}), signature));
  CHECK_FALSE(ed25519().verify(public_half(ed25519().key_from(digest)), digest, signature));
  // With the identity as both key and R, the equation holds for any message.
  CHECK_FALSE(ed25519().verify(PublicKey{1}, digest, Signature{1}));
  signature[40] ^= 1;
  CHECK_FALSE(ed25519().verify(public_half(key), digest, signature));
}

TEST_CASE("expand is OpenSSL's HKDF") {
  const Digest secret = digest_of("test", {});
  const ByteView info = bytes_of(std::string_view("draw\x07\x01\0\0\0\0\0\0", 12));
  for (size_t size : {1, 32, 33, 8160}) {
    const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> context(
        EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, nullptr), EVP_PKEY_CTX_free);
    std::vector<uint8_t> expected(size);
    REQUIRE(EVP_PKEY_derive_init(context.get()) == 1);
    REQUIRE(EVP_PKEY_CTX_set_hkdf_md(context.get(), EVP_sha256()) == 1);
    REQUIRE(EVP_PKEY_CTX_set1_hkdf_key(context.get(), secret.data(), secret.size()) == 1);
    REQUIRE(EVP_PKEY_CTX_add1_hkdf_info(context.get(), info.data(), static_cast<int>(info.size())) == 1);
    REQUIRE(EVP_PKEY_derive(context.get(), expected.data(), &size) == 1);
    std::vector<uint8_t> out(size);
    expand(secret, "draw", 0x107, out);
    CHECK(out == expected);
  }
}

TEST_CASE("any 2f + 1 parts give the same coin, and 2f do not") {
  const unsigned faults = GENERATE(1, 2, 5);
  const Group& group = ristretto255();
  sim::SeededRandomness randomness(faults);
  const unsigned holders = 3 * faults + 1;
  const PrfKey key = deal_prf_key(group, 2 * faults + 1, holders, randomness);
  CHECK(well_formed(group, key.published, 2 * faults + 1));
  CHECK_FALSE(well_formed(group, key.published, 2 * faults));
  const ByteView input = bytes_of("slot 7");
  const PrfOutput coin = evaluate_prf(group, key.secret, input);
  CHECK(coin != evaluate_prf(group, key.secret, bytes_of("slot 8")));

  for (int round = 0; round < 4; ++round) {
    std::vector<From<PrfPart>> parts;
    for (const uint8_t x : random_holders(randomness, 2 * faults + 1, holders)) {
      parts.push_back({x, contribute_to_prf(group, key.shares[x - 1], input)});
      CHECK(verify_prf_part(group, holder_key(group, key.published, x), input, parts.back().what));
    }
    CHECK(combine_prf(group, input, parts) == coin);
    parts.pop_back();
    CHECK(combine_prf(group, input, parts) != coin);
  }
}

TEST_CASE("a part of the PRF holds for one key and one input, and for no change of any byte") {
  const Group& group = ristretto255();
  sim::SeededRandomness randomness(2);
  const Exponent share = GENERATE(true, false) ? group.field().draw(randomness) : Exponent{};
  const Point key = group.base_times(share);
  const ByteView input = bytes_of("input");
  const PrfPart part = contribute_to_prf(group, share, input);
  CHECK(verify_prf_part(group, key, input, part));
  CHECK(encode(part) == encode(contribute_to_prf(group, share, input)));
  CHECK_FALSE(verify_prf_part(group, key, bytes_of("other"), part));
  CHECK_FALSE(verify_prf_part(group, group.base_times({9}), input, part));
  CHECK_FALSE(verify_prf_part(group, key, input, contribute_to_prf(group, {9}, input)));
  CHECK_FALSE(verify_prf_part(group, key, input, {}));
  for (const auto member : {&PrfPart::point, &PrfPart::challenge, &PrfPart::response}) {
    for (size_t byte = 0; byte < 32; ++byte) {
      PrfPart changed = part;
      (changed.*member)[byte] ^= 0x80;
      CHECK_FALSE(verify_prf_part(group, key, input, changed));
    }
  }

  // Two proofs with one nonce would give the share away.
  const auto nonce_of = [&](const PrfPart& one) {
    return group.field().add(one.response, group.field().multiply(one.challenge, share));
  };
  CHECK(nonce_of(part) != nonce_of(contribute_to_prf(group, share, bytes_of("other"))));
}

TEST_CASE("every subset is offered once, those of the first items first") {
  std::set<Xs> seen;
  uint8_t last = 0;
  CHECK_FALSE(any_subset(11, 6, [&](std::span<const uint8_t> indices) {
    CHECK((indices.size() == 6 && indices.back() >= last && seen.emplace(indices.begin(), indices.end()).second));
    last = indices.back();
    return false;
  }));
  CHECK(seen.size() == 462);
  CHECK(last == 10);
}

TEST_CASE("the decoder answers exactly when 2f + 1 true shares have come, and names the rest") {
  const unsigned faults = GENERATE(1, 2, 3, 5);
  const unsigned holders = 3 * faults + 1;
  sim::SeededRandomness randomness(faults);
  Decoder decoder(faults);
  for (int round = 0; round < 60; ++round) {
    const size_t size = std::array{1, 100, 9000}[round % 3];
    const Plaintext secret = random_secret(randomness, size);
    const auto dealing = Dealing::fresh(Scheme::shamir, faults + 1, secret, CoefficientSource::aes_ctr, randomness);
    const Element integer = draw_elements(1, randomness)[0];
    const auto elements = deal_elements({&integer, 1}, faults + 1, up_to(holders), randomness);
    const Xs liars = random_holders(randomness, randomness.below(faults + 1), holders);

    std::vector<Xs> stored(holders + 1);
    std::vector<From<ByteView>> byte_shares;
    std::vector<From<Element>> element_shares;
    std::set<uint8_t> lied;
    for (const uint8_t x : random_holders(randomness, holders, holders)) {
      const Share share = dealing->share_for(x);
      stored[x].assign(share.bytes.data(), share.bytes.data() + size);
      Element element = elements[x - 1][0];
      if (std::ranges::count(liars, x) != 0) {
        lied.insert(x);
        if (randomness.chance(0.2)) {
          stored[x].resize(randomness.chance(0.5) ? size - 1 : size + 1);
          element.high |= uint64_t{1} << 63;
        } else {
          stored[x][randomness.chance(0.5) ? size - 1 : randomness.below(size)] ^= 1 + randomness.below(255);
          element = element + Element{1 + randomness.below(3)};
        }
      }
      byte_shares.push_back({x, stored[x]});
      element_shares.push_back({x, element});

      const bool enough = byte_shares.size() - lied.size() >= 2 * faults + 1;
      const auto bytes = decoder.bytes(size, byte_shares);
      const auto opened = decoder.element(element_shares);
      REQUIRE(bytes.has_value() == enough);
      REQUIRE(opened.has_value() == enough);
      if (!enough) continue;
      CHECK(bytes->secret.bytes == secret.bytes);
      CHECK(opened->secret == integer);
      CHECK(bytes->wrong == Xs(lied.begin(), lied.end()));
      CHECK(opened->wrong == bytes->wrong);
    }
  }
}

TEST_CASE("the decoder opens an empty value, and nothing from no shares") {
  Decoder decoder(1);
  const From<ByteView> shares[] = {{1, {}}, {2, bytes_of("x")}, {3, {}}, {4, {}}};
  const auto decoded = decoder.bytes(0, shares);
  REQUIRE(decoded);
  CHECK(decoded->secret.bytes.empty());
  CHECK(decoded->wrong == Xs{2});
  CHECK_FALSE(decoder.bytes(0, {}));
  CHECK_FALSE(decoder.element({}));
}

TEST_CASE("liars who collude beat Belisarius's rule of f + 1 like combinations, but not the decoder") {
  const auto [faults, false_votes, true_votes] = GENERATE(table<unsigned, int, int>({{2, 4, 4}, {3, 15, 5}}));
  const unsigned holders = 3 * faults + 1;
  sim::SeededRandomness randomness(faults);
  const Element secret = Element::of(42);
  const auto dealt = deal_elements({&secret, 1}, faults + 1, up_to(holders), randomness);

  // The first f lie, by a polynomial that is zero at the next f. They need not know any share but their own.
  const auto shift_at = [f = faults](unsigned x) {
    Element product{1};
    for (unsigned honest = f + 1; honest <= 2 * f; ++honest) product = product * (Element{x} - Element{honest});
    return product;
  };
  const Element forged = secret + shift_at(0);
  std::vector<From<Element>> shares;
  for (const uint8_t x : up_to(holders))
    shares.push_back({x, dealt[x - 1][0] + (x <= faults ? shift_at(x) : Element{})});

  std::map<Wide, int> votes;
  std::optional<Element> accepted;
  any_subset(2 * faults + 2, faults + 1, [&, f = faults](std::span<const uint8_t> indices) {
    Xs xs;
    for (const uint8_t index : indices) xs.push_back(shares[index].x);
    const std::vector<Element> weights = element_weights(xs, 0);
    Element value;
    for (size_t place = 0; place < xs.size(); ++place) value = value + weights[place] * shares[indices[place]].what;
    if (++votes[value.wide()] > static_cast<int>(f) && !accepted) accepted = value;
    return false;
  });
  CHECK(forged != secret);
  CHECK(accepted == forged);
  CHECK(votes[forged.wide()] == false_votes);
  CHECK(votes[secret.wide()] == true_votes);

  Decoder decoder(faults);
  for (size_t count = 0; count < holders; ++count) CHECK_FALSE(decoder.element(std::span(shares).first(count)));
  const auto decoded = decoder.element(shares);
  REQUIRE(decoded);
  CHECK(decoded->secret == secret);
  CHECK(decoded->wrong == up_to(faults));
}

}  // namespace
}  // namespace sherd::verifiable
