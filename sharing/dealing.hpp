// One dealing of one secret: a fixed polynomial, from which any holder's share can be written, in any pieces, any
// number of times, always with the same bytes. That is what lets a leader deal straight into packets, resend a share,
// and re-propose another leader's entry unchanged.
#pragma once

#include <memory>
#include <span>

#include "base/randomness.hpp"
#include "base/secrets.hpp"
#include "sharing/scheme.hpp"

namespace sherd {

/// `x` is the holder's fixed, public, nonzero coordinate.
struct HeldShare {
  uint8_t x = 0;
  Share share;
};

struct ShareTarget {
  uint8_t x = 0;
  uint8_t* out = nullptr;
};

/// Immutable to its users, and safe to use from several threads at once. Making one is cheap: the work is done by
/// whichever thread writes shares.
class Dealing {
 public:
  virtual ~Dealing() = default;

  /// A fresh polynomial. 1 <= threshold <= limits::voters.
  static std::shared_ptr<const Dealing> fresh(Scheme scheme, unsigned threshold, Plaintext secret,
                                              CoefficientSource source, Randomness& randomness);

  /// The dealing that these shares came from. The caller has checked that there are at least `threshold`, with
  /// distinct nonzero x, each of share_size(scheme, threshold, secret_bytes).
  static std::shared_ptr<const Dealing> from_shares(Scheme scheme, unsigned threshold, size_t secret_bytes,
                                                    std::span<const HeldShare> shares);

  virtual size_t share_bytes() const = 0;

  /// Writes bytes [offset, offset + count) of each target's share, in one pass over the secret. Any offset, count and
  /// alignment works; an offset that is a multiple of 16 is fastest. At most limits::voters targets.
  virtual void write(size_t offset, size_t count, std::span<const ShareTarget> targets) const = 0;

  /// Free for a fresh dealing; interpolated on each call for one made from shares.
  virtual Plaintext secret() const = 0;

  /// One holder's whole share.
  Share share_for(uint8_t x) const;
};

}  // namespace sherd
