#include "sharing/ssms.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>

#include "sharing/checked_dealing.hpp"
#include "sharing/counter_mode.hpp"
#include "sharing/kernels/choice.hpp"
#include "sharing/reed_solomon.hpp"
#include "sharing/wipe.hpp"

namespace sherd::sharing {
namespace {

Interpolation through_pieces(unsigned threshold) {
  std::array<uint8_t, limits::voters> points{};
  std::iota(points.begin(), points.end(), 1);
  return Interpolation(std::span(points).first(threshold));
}

class SsmsDealing final : public CheckedDealing {
 public:
  SsmsDealing(unsigned threshold, Plaintext secret, Randomness& randomness)
      : CheckedDealing(share_size(Scheme::ssms, threshold, secret.bytes.size())),
        threshold_(threshold),
        secret_(std::move(secret)),
        pieces_(through_pieces(threshold)) {
    randomness.fill({key_polynomial_.value, threshold * ssms_key_bytes});
  }

  Plaintext secret() const override { return secret_; }

 private:
  void write_checked(size_t offset, size_t count, std::span<const ShareTarget> targets) const override {
    const size_t key_count = offset < ssms_key_bytes ? std::min(count, ssms_key_bytes - offset) : 0;
    if (key_count != 0) write_key_shares(offset, key_count, targets);
    if (key_count == count) return;

    encrypt_once();
    const uint8_t* pieces[limits::voters];
    for (unsigned index = 0; index < threshold_; ++index) pieces[index] = ciphertext_.data() + index * fragment_bytes();
    ShareTarget after_key[limits::voters];
    for (size_t index = 0; index < targets.size(); ++index) {
      after_key[index] = {targets[index].x, targets[index].out + key_count};
    }
    write_fragments(pieces_, {pieces, threshold_}, offset + key_count - ssms_key_bytes, count - key_count,
                    {after_key, targets.size()});
  }

  void write_key_shares(size_t offset, size_t count, std::span<const ShareTarget> targets) const {
    const uint8_t* rows[limits::voters];
    for (unsigned power = 0; power < threshold_; ++power) rows[power] = key_polynomial_.value + power * ssms_key_bytes;
    for (const ShareTarget& target : targets) {
      fastest_kernel().weighted_sum(rows, powers_of(target.x, threshold_).data(), threshold_, offset, count,
                                    target.out);
    }
  }

  /// Not std::call_once, which makes a system call even when nobody waits.
  void encrypt_once() const {
    if (encrypted_.load(std::memory_order_acquire)) return;
    const std::lock_guard lock(encrypting_);
    if (encrypted_.load(std::memory_order_relaxed)) return;
    ciphertext_.resize(threshold_ * fragment_bytes());
    apply_counter_mode(CipherKey(key_polynomial_.value, ssms_key_bytes), secret_.bytes.view(), ciphertext_.data());
    std::ranges::fill(ciphertext_.span().subspan(secret_.bytes.size()), 0);
    encrypted_.store(true, std::memory_order_release);
  }

  size_t fragment_bytes() const { return share_bytes() - ssms_key_bytes; }

  unsigned threshold_;
  Plaintext secret_;
  Interpolation pieces_;
  /// The key, then each of its other coefficients.
  Wiped<uint8_t[limits::voters * ssms_key_bytes]> key_polynomial_;
  /// Filled by the first write that needs it, so that the thread which made the dealing is spared the work.
  mutable Buffer ciphertext_;
  mutable std::mutex encrypting_;
  mutable std::atomic<bool> encrypted_ = false;
};

}  // namespace

std::shared_ptr<const Dealing> deal_ssms(unsigned threshold, Plaintext secret, Randomness& randomness) {
  return std::make_shared<SsmsDealing>(threshold, std::move(secret), randomness);
}

Plaintext combine_ssms(const Interpolation& interpolation, std::span<const uint8_t* const> shares,
                       size_t secret_bytes) {
  const auto threshold = static_cast<unsigned>(shares.size());
  const size_t fragment_bytes = ssms_fragment_bytes(threshold, secret_bytes);
  Buffer text(threshold * fragment_bytes);
  ShareTarget pieces[limits::voters];
  for (unsigned index = 0; index < threshold; ++index) {
    pieces[index] = {static_cast<uint8_t>(index + 1), text.data() + index * fragment_bytes};
  }
  write_fragments(interpolation, shares, ssms_key_bytes, fragment_bytes, {pieces, threshold});
  text.resize(secret_bytes);

  Wiped<uint8_t[ssms_key_bytes]> key;
  fastest_kernel().weighted_sum(shares.data(), interpolation.weights_at(0).data(), threshold, 0, ssms_key_bytes,
                                key.value);
  apply_counter_mode(key.value, text.view(), text.data());
  return {Bytes(std::move(text))};
}

}  // namespace sherd::sharing
