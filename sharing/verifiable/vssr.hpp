// Verifiable sharing with recovery (Basu et al., CCS 2019), among 3f + 1 holders. One that has no share gets it from
// f + 1 others in one round, and learns nothing else.
//
// The holders form four groups of up to f. Each group has a masking polynomial, whose value at a member's x is a PRF of
// the sharing's nonce and that x. A helper sends its point of the secret's polynomial plus the asker's masking one.
#pragma once

#include "sharing/verifiable/prf.hpp"

namespace sherd::verifiable {

/// All that is public about one sharing.
struct Transcript {
  Commitment commitment;
  /// One for each group.
  std::vector<Commitment> masks;
  std::array<uint8_t, 32> nonce{};
  /// The dealer's own. Whoever knows its secret and is one of the holders can learn the others' shares.
  PrfPublic prf;

  static auto fields(auto& self) { return std::tie(self.commitment, self.masks, self.nonce, self.prf); }
};

/// What a holder needs to help others. One that has recovered its share has none.
struct Means {
  std::vector<Opening> masks;
  Exponent prf_share{};
  static auto fields(auto& self) { return std::tie(self.masks, self.prf_share); }
};

struct Holding {
  Opening opening;
  std::optional<Means> means;
  static auto fields(auto& self) { return std::tie(self.opening, self.means); }
};

struct Shared {
  Transcript transcript;
  /// That for x is at x - 1.
  std::vector<Holding> holdings;
};

struct Contribution {
  Masked masked;
  PrfPart part;
  static auto fields(auto& self) { return std::tie(self.masked, self.part); }
};

/// Threads may share one.
class Vssr {
 public:
  /// The group is the PRF's. Both must outlive it.
  Vssr(const Vss& vss, const Group& group);

  const Vss& vss() const { return vss_; }
  /// A dealer may use one for any number of sharings.
  PrfKey make_key(Randomness& randomness) const;
  Shared share(const Exponent& secret, const PrfKey& key, Randomness& randomness) const;
  /// It takes any bytes at all, and wants the means too. What verifies is well formed.
  bool verify(const Transcript& transcript, uint8_t x, const Holding& holding) const;
  Exponent reconstruct(std::span<const From<Opening>> openings) const { return vss_.reconstruct(openings); }

  // In these, the transcript is well formed, and `target` is the x of whoever asks.

  /// From a verified holding. It must go to the target alone.
  Contribution contribute(const Transcript& transcript, const Holding& holding, uint8_t target) const;
  /// It takes any contribution at all.
  bool verify_contribution(const Transcript& transcript, uint8_t target, const From<Contribution>& contribution) const;
  /// From f + 1 or more verified contributions with distinct x. What it gives is verified. Nothing if the dealer's
  /// masks do not follow the PRF, or under KZG while fewer than f of the witnesses are true. See blinding.hpp for then.
  std::optional<Opening> recover(const Transcript& transcript, uint8_t target,
                                 std::span<const From<Contribution>> contributions) const;

 private:
  struct KnownKeys;

  unsigned holders() const { return 3 * vss_.degree() + 1; }
  size_t group_of(uint8_t x) const;
  bool verify_prf_share(const PrfPublic& published, uint8_t x, const Exponent& share) const;

  const Vss& vss_;
  const Group& group_;
  std::shared_ptr<KnownKeys> known_keys_;
};

}  // namespace sherd::verifiable
