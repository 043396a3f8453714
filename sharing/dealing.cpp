#include "sharing/dealing.hpp"

#include "sharing/checked_dealing.hpp"
#include "sharing/field.hpp"
#include "sharing/kernels/choice.hpp"
#include "sharing/shamir.hpp"
#include "sharing/ssms.hpp"

namespace sherd {
namespace sharing {
namespace {

Interpolation through_holders(std::span<const HeldShare> shares) {
  uint8_t points[limits::voters];
  for (size_t index = 0; index < shares.size(); ++index) points[index] = shares[index].x;
  return Interpolation({points, shares.size()});
}

/// Under both schemes t shares fix all the others by interpolation. Only the way to the secret differs.
class RecoveredDealing final : public CheckedDealing {
 public:
  /// Takes exactly t shares.
  RecoveredDealing(Scheme scheme, size_t secret_bytes, std::span<const HeldShare> shares)
      : CheckedDealing(share_size(scheme, static_cast<unsigned>(shares.size()), secret_bytes)),
        scheme_(scheme),
        threshold_(shares.size()),
        secret_bytes_(secret_bytes),
        interpolation_(through_holders(shares)) {
    for (size_t index = 0; index < threshold_; ++index) {
      SHERD_ASSERT(shares[index].x != 0 && shares[index].share.bytes.size() == share_bytes());
      shares_[index] = shares[index].share;
      rows_[index] = shares_[index].bytes.data();
    }
  }

  Plaintext secret() const override {
    if (secret_bytes_ == 0) return {};
    if (scheme_ == Scheme::ssms) return combine_ssms(interpolation_, {rows_.data(), threshold_}, secret_bytes_);
    Buffer secret(secret_bytes_);
    interpolate(0, 0, secret_bytes_, secret.data());
    return {Bytes(std::move(secret))};
  }

 private:
  void write_checked(size_t offset, size_t count, std::span<const ShareTarget> targets) const override {
    for (const ShareTarget& target : targets) interpolate(target.x, offset, count, target.out);
  }

  void interpolate(uint8_t x, size_t offset, size_t count, uint8_t* out) const {
    fastest_kernel().weighted_sum(rows_.data(), interpolation_.weights_at(x).data(), threshold_, offset, count, out);
  }

  Scheme scheme_;
  size_t threshold_;
  size_t secret_bytes_;
  Interpolation interpolation_;
  std::array<Share, limits::voters> shares_;
  std::array<const uint8_t*, limits::voters> rows_{};
};

}  // namespace
}  // namespace sharing

std::shared_ptr<const Dealing> Dealing::fresh(Scheme scheme, unsigned threshold, Plaintext secret,
                                              CoefficientSource source, Randomness& randomness) {
  SHERD_ASSERT(threshold >= 1 && threshold <= limits::voters);
  // An empty secret needs no key, and its shares are the same under every scheme.
  if (scheme == Scheme::ssms && !secret.bytes.empty()) {
    return sharing::deal_ssms(threshold, std::move(secret), randomness);
  }
  return sharing::deal_shamir(threshold, std::move(secret), source, randomness);
}

std::shared_ptr<const Dealing> Dealing::from_shares(Scheme scheme, unsigned threshold, size_t secret_bytes,
                                                    std::span<const HeldShare> shares) {
  SHERD_ASSERT(threshold >= 1 && threshold <= limits::voters && shares.size() >= threshold);
  return std::make_shared<sharing::RecoveredDealing>(scheme, secret_bytes, shares.first(threshold));
}

Share Dealing::share_for(uint8_t x) const {
  Buffer share(share_bytes());
  const ShareTarget target{x, share.data()};
  write(0, share.size(), {&target, 1});
  return {Bytes(std::move(share))};
}

}  // namespace sherd
