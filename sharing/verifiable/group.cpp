#include "sharing/verifiable/group.hpp"

#include <algorithm>

#include "sharing/wipe.hpp"

namespace sherd::verifiable {
namespace {

__extension__ using SignedWide = __int128;

struct Magnitude {
  Wide low_bits;
  /// 1 if it is below 2^126, and otherwise 0.
  Wide fits;
};

Magnitude magnitude_of(const Exponent& exponent) {
  Wide halves[2];
  std::memcpy(halves, exponent.data(), sizeof halves);
  const Wide excess = halves[1] | halves[0] >> (Element::bits - 1);
  return {halves[0], ((excess | -excess) >> 127) ^ 1};
}

}  // namespace

Exponent Field::draw(Randomness& randomness) const {
  Wiped<std::array<uint8_t, 64>> bytes;
  randomness.fill(bytes.value);
  return from_random(bytes.value);
}

Exponent Field::from_element(Element element) const {
  const Wide if_negative = -(element.wide() >> (Element::bits - 1));
  const auto integer = static_cast<SignedWide>(element.wide() - (Element::prime & if_negative));
  // In digits that of() can take. Only the top one has a sign.
  constexpr unsigned digit_bits = 62;
  constexpr int64_t radix = int64_t{1} << digit_bits;
  const Exponent base = of(radix);
  Exponent sum = of(static_cast<int64_t>(integer >> 2 * digit_bits));
  for (const unsigned shift : {digit_bits, 0U})
    sum = add(multiply(sum, base), of(static_cast<int64_t>(integer >> shift & (radix - 1))));
  return sum;
}

std::optional<Element> Field::to_element(const Exponent& exponent) const {
  const Magnitude up = magnitude_of(exponent);
  const Magnitude down = magnitude_of(subtract({}, exponent));
  if ((up.fits | down.fits) == 0) return std::nullopt;
  // Both fit only at zero, or in a small field.
  const Wide down_is_less = (down.low_bits - up.low_bits) >> 127;
  const Wide if_negative = -(down.fits & ((up.fits ^ 1) | down_is_less));
  return Element::reduced((up.low_bits & ~if_negative) | ((Element::prime - down.low_bits) & if_negative));
}

std::optional<Point> Group::evaluate(std::span<const Point> coefficients, uint8_t x) const {
  SHERD_ASSERT(!coefficients.empty());
  if (!std::ranges::all_of(coefficients, [&](const Point& point) { return well_formed(point); })) return std::nullopt;
  const Exponent factor = field().of(x);
  Point sum = coefficients.back();
  for (size_t power = coefficients.size() - 1; power-- != 0;) sum = add(times(sum, factor), coefficients[power]);
  return sum;
}

}  // namespace sherd::verifiable
