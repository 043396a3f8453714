// The scheme of Kate, Zaverucha and Goldberg. For the set-up's secret t, the commitment to s is s(t) * G, and the
// witness at x is (s(t) - s(x)) / (t - x) * G. A set-up is G, t * G, ... t^degree * G, and then t times the base of G2.
// Having no higher power is what keeps a dealer to the degree.
#include "base/error.hpp"
#include "sharing/verifiable/bls12_381.hpp"
#include "sharing/verifiable/polynomial.hpp"
#include "sharing/verifiable/subsets.hpp"
#include "sharing/verifiable/vss.hpp"

namespace sherd::verifiable {
namespace {

using bls::G1;
using bls::G2;

Commitment commitment_of(const G1& point) { return {Bytes::copy_of(point.encode())}; }
G1 point_of(const Commitment& commitment) { return G1::decode_again(commitment.bytes.view()); }
G1 witness_of(const Opening& opening) { return G1::decode_again(opening.proof); }

void check_degree(unsigned degree) {
  if (degree < 1 || 3 * size_t{degree} + 1 > limits::voters)
    throw Error("a KZG set-up is for 1 to {} faults, not {}", (limits::voters - 1) / 3, degree);
}

class Kzg final : public Vss {
 public:
  Kzg(std::vector<G1> powers, const G2& secret) : powers_(std::move(powers)), secret_(secret) {}

  unsigned degree() const override { return static_cast<unsigned>(powers_.size() - 1); }
  const Field& field() const override { return bls::scalars(); }

  Dealt deal_through(std::span<const Pin> pins, unsigned holders, Randomness& randomness) const override {
    SHERD_ASSERT(holders <= UINT8_MAX);
    const Polynomial polynomial(field(), degree(), pins, &Pin::value, randomness);
    // The witness is itself a polynomial in x, of one degree less. Its coefficient of x^k commits to those of s above
    // the kth, so the costly multiplications do not grow with the number of holders.
    std::vector<G1> terms(degree());
    for (size_t power = 0; power < degree(); ++power)
      terms[power] = commit(polynomial.coefficients().subspan(power + 1));
    Dealt dealt{commitment_of(commit(polynomial.coefficients()))};
    dealt.openings.reserve(holders);
    for (unsigned holder = 1; holder <= holders; ++holder) {
      const auto x = static_cast<uint8_t>(holder);
      G1 witness = terms.back();
      for (size_t power = terms.size() - 1; power-- != 0;) witness = witness.times_small(x) + terms[power];
      dealt.openings.push_back({polynomial.at(x), witness.encode()});
    }
    return dealt;
  }

  bool well_formed(const Commitment& commitment) const override {
    return G1::decode(commitment.bytes.view()).has_value();
  }

  /// Each claim is that t * witness = commitment - value * G + x * witness. One pairing checks their weighted sum.
  bool verify_all(std::span<const Claim> claims) const override {
    const std::vector<Exponent> weights = weights_for(claims);
    G1 witnesses;
    G1 multiples;
    Wiped<Exponent> value;
    value.value = {};
    for (size_t index = 0; index < claims.size(); ++index) {
      const auto& [commitment, x, opening] = claims[index];
      const std::optional<G1> committed = G1::decode(commitment.bytes.view());
      const std::optional<G1> witness = G1::decode(opening.proof);
      if (!committed || !witness || !field().well_formed(opening.value)) return false;
      // The first weight is one.
      const auto weighted = [&](const G1& point) { return index == 0 ? point : point * weights[index]; };
      witnesses = witnesses + weighted(*witness);
      multiples = multiples + weighted(*committed + witness->times_small(x));
      value.value = field().add(value.value, field().multiply(weights[index], opening.value));
    }
    return secret_.scales(witnesses, multiples - G1::base() * value.value);
  }

  Commitment add(const Commitment& left, const Commitment& right) const override {
    return commitment_of(point_of(left) + point_of(right));
  }
  Commitment subtract(const Commitment& left, const Commitment& right) const override {
    return commitment_of(point_of(left) - point_of(right));
  }
  Opening add(const Opening& left, const Opening& right) const override {
    return {field().add(left.value, right.value), (witness_of(left) + witness_of(right)).encode()};
  }
  Opening subtract(const Opening& left, const Opening& right) const override {
    return {field().subtract(left.value, right.value), (witness_of(left) - witness_of(right)).encode()};
  }

  bool is_zero(const Opening& opening) const override { return opening.value == Exponent{}; }
  Masked mask(const Opening& share, const Opening& mask) const override { return {add(share, mask), share.proof}; }
  bool has_plausible_witness(const Masked& masked) const override { return G1::decode(masked.witness).has_value(); }

  std::optional<Opening> unmask(const Commitment& commitment, const Pin& mask,
                                std::span<const From<Masked>> sums) const override {
    const auto value_of = [](const Masked& masked) { return masked.sum.value; };
    const Exponent value = field().subtract(interpolate(field(), degree(), sums, mask.x, value_of), mask.value);
    const G1 remainder = point_of(commitment) - G1::base() * value;

    // A helper's witness cannot be checked without its share. But at most f lie, so f of the first 2f are true.
    std::vector<G1> offered;
    for (const From<Masked>& sum : sums.first(std::min<size_t>(sums.size(), 2 * degree())))
      offered.push_back(G1::decode_again(sum.what.witness));
    const auto witness_at = [&](std::span<const uint8_t> chosen, uint8_t x) {
      std::vector<uint8_t> points(chosen.size());
      for (size_t place = 0; place < chosen.size(); ++place) points[place] = sums[chosen[place]].x;
      const std::vector<Exponent> weights = weights_at(field(), points, x);
      G1 witness;
      for (size_t place = 0; place < chosen.size(); ++place)
        witness = witness + offered[chosen[place]] * weights[place];
      return witness;
    };
    // Then every choice gives the same. It spares the search when the fault is the dealer's alone.
    const auto the_rest_agree = [&](std::span<const uint8_t> first_choice) {
      for (size_t index = first_choice.size(); index < offered.size(); ++index) {
        if (witness_at(first_choice, sums[index].x) != offered[index]) return false;
      }
      return true;
    };
    std::optional<Opening> opening;
    any_subset(offered.size(), degree(), [&](std::span<const uint8_t> chosen) {
      const G1 witness = witness_at(chosen, mask.x);
      if (secret_.scales(witness, remainder + witness.times_small(mask.x))) opening = {value, witness.encode()};
      return opening || (chosen.back() < chosen.size() && the_rest_agree(chosen));
    });
    return opening;
  }

 private:
  G1 commit(std::span<const Exponent> coefficients) const {
    G1 sum;
    for (size_t power = 0; power < coefficients.size(); ++power) sum = sum + powers_[power] * coefficients[power];
    return sum;
  }

  std::vector<G1> powers_;
  G2 secret_;
};

}  // namespace

bool has_kzg() { return true; }

Bytes make_kzg_setup(unsigned degree, Randomness& randomness) {
  check_degree(degree);
  Wiped<Exponent> secret;
  secret.value = bls::scalars().draw(randomness);
  Buffer setup;
  G1 point = G1::base();
  for (unsigned power = 0; power <= degree; ++power, point = point * secret.value) setup.append(point.encode());
  setup.append(G2::encode_multiple(secret.value));
  return Bytes(std::move(setup));
}

std::unique_ptr<Vss> make_kzg(ByteView setup, unsigned degree) {
  check_degree(degree);
  const size_t size = (degree + 1) * sizeof(G1::Encoded) + sizeof(G2::Encoded);
  if (setup.size() != size)
    throw Error("the KZG set-up has {} bytes, but one for {} faults has {}", setup.size(), degree, size);
  const std::optional<G2> secret = G2::decode(setup.last(sizeof(G2::Encoded)));
  if (!secret) throw Error("the KZG set-up does not end in a point of G2 other than the identity");
  std::vector<G1> powers;
  for (size_t power = 0; power <= degree; ++power) {
    const std::optional<G1> point = G1::decode(setup.subspan(power * sizeof(G1::Encoded), sizeof(G1::Encoded)));
    if (!point) throw Error("power {} of the KZG set-up is not a point of G1", power);
    if (power == 0 ? *point != G1::base() : !secret->scales(powers.back(), *point))
      throw Error("power {} of the KZG set-up is not that power of its secret", power);
    powers.push_back(*point);
  }
  // Whoever made it may have kept any secret. One that is a holder's x gives that holder's share away as well.
  for (uint8_t x = 1; x <= limits::voters; ++x) {
    if (powers[1] == G1::base().times_small(x)) throw Error("the secret of the KZG set-up is {}, so it is none", x);
  }
  return std::make_unique<Kzg>(std::move(powers), *secret);
}

}  // namespace sherd::verifiable
