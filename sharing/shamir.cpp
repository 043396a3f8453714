#include "sharing/shamir.hpp"

#include "sharing/checked_dealing.hpp"
#include "sharing/field.hpp"
#include "sharing/kernels/choice.hpp"
#include "sharing/wipe.hpp"

namespace sherd::sharing {
namespace {

/// Keeps only a key, and makes the coefficients again on every write.
class KeyedDealing final : public CheckedDealing {
 public:
  KeyedDealing(unsigned threshold, Plaintext secret, Randomness& randomness)
      : CheckedDealing(secret.bytes.size()), threshold_(threshold), secret_(std::move(secret)) {
    randomness.fill({schedule_.value.bytes, aes_key_bytes});
    kernel_.expand_key(schedule_.value);
  }

  Plaintext secret() const override { return secret_; }

 private:
  void write_checked(size_t offset, size_t count, std::span<const ShareTarget> targets) const override {
    uint8_t x[limits::voters];
    uint8_t* out[limits::voters];
    for (size_t index = 0; index < targets.size(); ++index) {
      x[index] = targets[index].x;
      out[index] = targets[index].out;
    }
    kernel_.evaluate({secret_.bytes.data(), &schedule_.value, threshold_ - 1}, offset, count, {x, out, targets.size()});
  }

  const Kernel& kernel_ = fastest_kernel();
  unsigned threshold_;
  Plaintext secret_;
  Wiped<KeySchedule> schedule_;
};

/// Keeps every coefficient. They are drawn at once, since the Randomness belongs to the calling thread.
class DrawnDealing final : public CheckedDealing {
 public:
  DrawnDealing(unsigned threshold, Plaintext secret, Randomness& randomness)
      : CheckedDealing(secret.bytes.size()),
        threshold_(threshold),
        secret_(std::move(secret)),
        coefficients_((threshold - 1) * share_bytes()) {
    if (!coefficients_.span().empty()) randomness.fill(coefficients_.span());
  }

  Plaintext secret() const override { return secret_; }

 private:
  void write_checked(size_t offset, size_t count, std::span<const ShareTarget> targets) const override {
    const uint8_t* rows[limits::voters] = {secret_.bytes.data()};
    for (unsigned power = 1; power < threshold_; ++power) {
      rows[power] = coefficients_.data() + (power - 1) * share_bytes();
    }
    for (const ShareTarget& target : targets) {
      fastest_kernel().weighted_sum(rows, powers_of(target.x, threshold_).data(), threshold_, offset, count,
                                    target.out);
    }
  }

  unsigned threshold_;
  Plaintext secret_;
  WipedBuffer coefficients_;
};

}  // namespace

std::shared_ptr<const Dealing> deal_shamir(unsigned threshold, Plaintext secret, CoefficientSource source,
                                           Randomness& randomness) {
  const bool has_coefficients = threshold > 1 && !secret.bytes.empty();
  if (has_coefficients && source == CoefficientSource::aes_ctr) {
    return std::make_shared<KeyedDealing>(threshold, std::move(secret), randomness);
  }
  return std::make_shared<DrawnDealing>(threshold, std::move(secret), randomness);
}

}  // namespace sherd::sharing
