// Pedersen's scheme. A commitment is a * G + b * H for each coefficient a of the polynomial and b of a random blinding
// polynomial, lowest first. H comes from a hash, so nobody knows its logarithm, and nobody can open a point two ways.
#include <algorithm>

#include "sharing/verifiable/hasher.hpp"
#include "sharing/verifiable/polynomial.hpp"
#include "sharing/verifiable/vss.hpp"

namespace sherd::verifiable {
namespace {

using Points = std::array<Point, limits::voters>;

Exponent blinding_of(const Opening& opening) {
  Exponent blinding;
  std::memcpy(blinding.data(), opening.proof.data(), blinding.size());
  return blinding;
}

Opening opening_of(const Exponent& value, const Exponent& blinding) {
  Opening opening{value};
  std::ranges::copy(blinding, opening.proof.begin());
  return opening;
}

bool all_zero(ByteView bytes) {
  uint8_t seen = 0;
  for (const uint8_t byte : bytes) seen |= byte;
  return seen == 0;
}

class Pedersen final : public Vss {
 public:
  Pedersen(const Group& group, unsigned degree)
      : group_(group), count_(degree + 1), second_base_(group.from_random(WideHasher("pedersen base").finish())) {
    SHERD_ASSERT(degree < limits::voters);
  }

  unsigned degree() const override { return count_ - 1; }
  const Field& field() const override { return group_.field(); }

  Dealt deal_through(std::span<const Pin> pins, unsigned holders, Randomness& randomness) const override {
    SHERD_ASSERT(holders <= UINT8_MAX);
    const Polynomial values(field(), degree(), pins, &Pin::value, randomness);
    const Polynomial blindings(field(), degree(), pins, &Pin::blinding, randomness);
    Dealt dealt{commitment_of(
        [&](size_t power) { return commit(values.coefficients()[power], blindings.coefficients()[power]); })};
    dealt.openings.reserve(holders);
    for (unsigned x = 1; x <= holders; ++x)
      dealt.openings.push_back(opening_of(values.at(static_cast<uint8_t>(x)), blindings.at(static_cast<uint8_t>(x))));
    return dealt;
  }

  bool well_formed(const Commitment& commitment) const override {
    if (!has_size(commitment)) return false;
    const Points points = points_of(commitment);
    return std::all_of(points.begin(), points.begin() + count_,
                       [&](const Point& point) { return group_.well_formed(point); });
  }

  bool verify_all(std::span<const Claim> claims) const override {
    const std::vector<Exponent> weights = weights_for(claims);
    Point committed{};
    Wiped<Exponent> value;
    Wiped<Exponent> blinding;
    value.value = blinding.value = {};
    for (size_t index = 0; index < claims.size(); ++index) {
      const auto& [commitment, x, opening] = claims[index];
      if (!has_size(commitment) || !is_canonical(opening)) return false;
      const Points points = points_of(commitment);
      const std::optional<Point> point = group_.evaluate({points.data(), count_}, x);
      if (!point) return false;
      // The first weight is one.
      committed = index == 0 ? *point : group_.add(committed, group_.times(*point, weights[index]));
      value.value = field().add(value.value, field().multiply(weights[index], opening.value));
      blinding.value = field().add(blinding.value, field().multiply(weights[index], blinding_of(opening)));
    }
    return commit(value.value, blinding.value) == committed;
  }

  Commitment add(const Commitment& left, const Commitment& right) const override {
    const Points lefts = points_of(left);
    const Points rights = points_of(right);
    return commitment_of([&](size_t power) { return group_.add(lefts[power], rights[power]); });
  }
  Commitment subtract(const Commitment& left, const Commitment& right) const override {
    const Points lefts = points_of(left);
    const Points rights = points_of(right);
    return commitment_of([&](size_t power) { return group_.subtract(lefts[power], rights[power]); });
  }
  Opening add(const Opening& left, const Opening& right) const override {
    return opening_of(field().add(left.value, right.value), field().add(blinding_of(left), blinding_of(right)));
  }
  Opening subtract(const Opening& left, const Opening& right) const override {
    return opening_of(field().subtract(left.value, right.value),
                      field().subtract(blinding_of(left), blinding_of(right)));
  }

  bool is_zero(const Opening& opening) const override { return opening == Opening{}; }
  Masked mask(const Opening& share, const Opening& mask) const override { return {add(share, mask)}; }
  bool has_plausible_witness(const Masked& masked) const override { return all_zero(masked.witness); }

  std::optional<Opening> unmask(const Commitment& commitment, const Pin& mask,
                                std::span<const From<Masked>> sums) const override {
    const Opening sum = opening_of(
        interpolate(field(), degree(), sums, mask.x, [](const Masked& one) { return one.sum.value; }),
        interpolate(field(), degree(), sums, mask.x, [](const Masked& one) { return blinding_of(one.sum); }));
    const Opening opening = subtract(sum, opening_of(mask.value, mask.blinding));
    return verify(commitment, mask.x, opening) ? std::optional(opening) : std::nullopt;
  }

 private:
  Point commit(const Exponent& value, const Exponent& blinding) const {
    return group_.add(group_.base_times(value), group_.times(second_base_, blinding));
  }

  bool is_canonical(const Opening& opening) const {
    return field().well_formed(opening.value) && field().well_formed(blinding_of(opening)) &&
           all_zero(std::span(opening.proof).subspan(sizeof(Exponent)));
  }

  bool has_size(const Commitment& commitment) const { return commitment.bytes.size() == count_ * sizeof(Point); }

  Points points_of(const Commitment& commitment) const {
    SHERD_ASSERT(has_size(commitment));
    Points points;
    std::memcpy(points.data(), commitment.bytes.data(), commitment.bytes.size());
    return points;
  }

  template <typename PointFor>
  Commitment commitment_of(PointFor point_for) const {
    Buffer bytes(count_ * sizeof(Point));
    for (size_t power = 0; power < count_; ++power)
      std::ranges::copy(point_for(power), bytes.data() + power * sizeof(Point));
    return {Bytes(std::move(bytes))};
  }

  const Group& group_;
  unsigned count_;
  Point second_base_;
};

}  // namespace

std::unique_ptr<Vss> make_pedersen(const Group& group, unsigned degree) {
  return std::make_unique<Pedersen>(group, degree);
}

}  // namespace sherd::verifiable
