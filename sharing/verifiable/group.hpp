// A group of prime order in which discrete logarithms are hard, and the field of its exponents. They are interfaces so
// that a simulation can run on a small group.
#pragma once

#include <array>
#include <optional>

#include "base/randomness.hpp"
#include "sharing/prime_field.hpp"

namespace sherd::verifiable {

/// Little-endian. All zeros is zero.
using Exponent = std::array<uint8_t, 32>;
/// All zeros is the identity.
using Point = std::array<uint8_t, 32>;

/// Operands must be well formed.
class Field {
 public:
  virtual ~Field() = default;

  virtual bool well_formed(const Exponent& exponent) const = 0;
  virtual Exponent of(int64_t integer) const = 0;
  /// Uniform, if the bytes are.
  virtual Exponent from_random(std::span<const uint8_t, 64> bytes) const = 0;
  virtual Exponent add(const Exponent& left, const Exponent& right) const = 0;
  virtual Exponent subtract(const Exponent& left, const Exponent& right) const = 0;
  virtual Exponent multiply(const Exponent& left, const Exponent& right) const = 0;
  /// Of a nonzero exponent.
  virtual Exponent invert(const Exponent& exponent) const = 0;
  /// The inverse of a public, nonzero distance between holders, which a field may keep in a table.
  virtual Exponent reciprocal(uint8_t distance) const { return invert(of(distance)); }

  Exponent draw(Randomness& randomness) const;
  /// Both go by the integer of least magnitude that each stands for. Nothing if that is 2^126 or more.
  Exponent from_element(Element element) const;
  std::optional<Element> to_element(const Exponent& exponent) const;
};

/// Operands must be well formed. The identity and a zero exponent are.
class Group {
 public:
  virtual ~Group() = default;

  virtual const Field& field() const = 0;
  virtual bool well_formed(const Point& point) const = 0;
  virtual Point base_times(const Exponent& exponent) const = 0;
  virtual Point times(const Point& point, const Exponent& exponent) const = 0;
  virtual Point add(const Point& left, const Point& right) const = 0;
  virtual Point subtract(const Point& left, const Point& right) const {
    return add(left, times(right, field().of(-1)));
  }
  /// A point whose logarithm nobody knows, if the bytes are a hash.
  virtual Point from_random(std::span<const uint8_t, 64> bytes) const = 0;

  /// The polynomial with these coefficients, lowest first, at a public x. There is at least one, and they may be any
  /// bytes at all: it gives nothing unless all are well formed.
  virtual std::optional<Point> evaluate(std::span<const Point> coefficients, uint8_t x) const;
};

/// On libsodium.
const Group& ristretto255();

}  // namespace sherd::verifiable
