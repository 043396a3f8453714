// Recovery that needs nothing of the dealer but its commitment. Some holders each deal a blind: a random polynomial
// that is zero at the target's x. Each helper adds its points of all the blinds to its share, and sends the target
// that.
//
// The target learns only its own point, so long as every sum for one set of blinders has exactly one blind from a
// blinder that is honest, and a blind serves no other set, secret or target.
#pragma once

#include "sharing/verifiable/vssr.hpp"

namespace sherd::verifiable {

/// One holder's part of a blind.
struct Blind {
  Commitment commitment;
  /// Shows that it is zero there, and under Pedersen that its blinding is too.
  Opening at_target;
  Opening opening;
  static auto fields(auto& self) { return std::tie(self.commitment, self.at_target, self.opening); }
};

/// That for x is at x - 1.
std::vector<Blind> deal_blind(const Vss& vss, uint8_t target, unsigned holders, Randomness& randomness);
/// It takes any bytes at all.
bool verify_blind(const Vss& vss, uint8_t target, uint8_t x, const Blind& blind);

struct Blinded {
  /// The sum of the blinds'.
  Commitment mask;
  Masked masked;
  static auto fields(auto& self) { return std::tie(self.mask, self.masked); }
};

/// The share and the blinds are verified, and there is at least one blind.
Blinded apply_blinds(const Vss& vss, const Opening& share, std::span<const Blind> blinds);
/// Against its own mask. The commitment is well formed, and the rest may be any bytes at all.
bool verify_blinded(const Vss& vss, const Commitment& commitment, const From<Blinded>& blinded);
/// From verified sums with distinct x. What it gives is verified. Nothing unless f + 1 have the same mask, and under
/// KZG f have true witnesses.
std::optional<Opening> unblind(const Vss& vss, const Commitment& commitment, uint8_t target,
                               std::span<const From<Blinded>> sums);

}  // namespace sherd::verifiable
