// Verifiable secret sharing: a public commitment to a polynomial of degree f, against which each holder's point can be
// checked. Holders are at x = 1, 2 and so on. Commitments and openings can be added.
#pragma once

#include <memory>
#include <tuple>
#include <vector>

#include "sharing/verifiable/group.hpp"

namespace sherd::verifiable {

struct Commitment {
  Bytes bytes;

  bool operator==(const Commitment&) const = default;
  static auto fields(auto& self) { return std::tie(self.bytes); }
};

/// One holder's point, and what shows that it lies on the committed polynomial.
struct Opening {
  Exponent value{};
  /// Pedersen: the blinding polynomial's point, and then zeros. KZG: the witness.
  std::array<uint8_t, 48> proof{};

  bool operator==(const Opening&) const = default;
  static auto fields(auto& self) { return std::tie(self.value, self.proof); }
};

template <typename What>
struct From {
  uint8_t x = 0;
  What what;
};

struct Dealt {
  Commitment commitment;
  /// That for x is at x - 1.
  std::vector<Opening> openings;
};

/// A helper's point of the sum of the secret's polynomial and a mask.
struct Masked {
  Opening sum;
  /// KZG: the helper's witness for the secret's polynomial alone. Pedersen: zeros.
  std::array<uint8_t, 48> witness{};
  static auto fields(auto& self) { return std::tie(self.sum, self.witness); }
};

/// A point that a polynomial is made to pass through.
struct Pin {
  uint8_t x = 0;
  Exponent value{};
  /// That of Pedersen's blinding polynomial. KZG has none.
  Exponent blinding{};
};

/// That an opening lies at x on a committed polynomial.
struct Claim {
  const Commitment& commitment;
  uint8_t x;
  const Opening& opening;
};

/// It never changes, so threads may share one.
class Vss {
 public:
  virtual ~Vss() = default;

  virtual unsigned degree() const = 0;
  virtual const Field& field() const = 0;
  Dealt deal(const Exponent& secret, unsigned holders, Randomness& randomness) const;
  /// A polynomial that is random but for at most degree() + 1 pins, with distinct x.
  virtual Dealt deal_through(std::span<const Pin> pins, unsigned holders, Randomness& randomness) const = 0;

  /// These three take any bytes at all. What verifies is well formed.
  virtual bool well_formed(const Commitment& commitment) const = 0;
  bool verify(const Commitment& commitment, uint8_t x, const Opening& opening) const;
  /// Whether every one holds. It is quicker than asking of each.
  virtual bool verify_all(std::span<const Claim> claims) const = 0;

  /// Of well-formed operands.
  virtual Commitment add(const Commitment& left, const Commitment& right) const = 0;
  virtual Commitment subtract(const Commitment& left, const Commitment& right) const = 0;
  virtual Opening add(const Opening& left, const Opening& right) const = 0;
  virtual Opening subtract(const Opening& left, const Opening& right) const = 0;

  /// From the first degree() + 1 openings, which are verified and have distinct x.
  Exponent reconstruct(std::span<const From<Opening>> openings) const;

  // What both ways of recovering a share are made of.

  /// Whether its value is zero, and under Pedersen its blinding too.
  virtual bool is_zero(const Opening& opening) const = 0;
  /// Of verified openings at one x.
  virtual Masked mask(const Opening& share, const Opening& mask) const = 0;
  /// Whether the witness could be one. Only unmask() can tell if it is true.
  virtual bool has_plausible_witness(const Masked& masked) const = 0;
  /// The verified opening at the pin's x, if the mask passes through the pin. The first degree() + 1 sums are verified
  /// under that one mask. All have distinct x and plausible witnesses. KZG needs degree() true witnesses among the
  /// first 2 * degree(), and tries each choice of them: 252 at most, at degree 5.
  virtual std::optional<Opening> unmask(const Commitment& commitment, const Pin& mask,
                                        std::span<const From<Masked>> sums) const = 0;

 protected:
  /// The powers of a hash of the claims. A sum of the claims with these weights holds only if each does.
  std::vector<Exponent> weights_for(std::span<const Claim> claims) const;
};

/// Its commitments reveal nothing of the secret, and grow with the degree. The group must outlive it.
std::unique_ptr<Vss> make_pedersen(const Group& group, unsigned degree);

/// Whether this build has blst. Without it, the next two throw Error.
bool has_kzg();
/// The powers of a secret, up to exactly that degree. The secret is wiped: whoever kept it could open anything.
Bytes make_kzg_setup(unsigned degree, Randomness& randomness);
/// On BLS12-381. Commitments and openings are of one size at any degree, but a secret that can be guessed can be
/// confirmed, so it is only for keys. Throws Error if the set-up is not sound, or is of another degree.
std::unique_ptr<Vss> make_kzg(ByteView setup, unsigned degree);

}  // namespace sherd::verifiable
