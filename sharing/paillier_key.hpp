// The private side of paillier.hpp, for counters. The exponentiations run in constant time, and an encryption takes the
// same steps for every amount. The rest is OpenSSL's ordinary arithmetic, which promises no such thing, and the last
// step of a decryption depends on the sum's sign and size.
//
// An amount v is encrypted as v * (1 + 2^128 * mark), where each counter has a secret mark. Sums keep that form. What
// is damaged, or is another counter's, or was made without the mark, does not have it, unless it stands for zero. Sums
// and multiples of a counter's own ciphertexts do have it, so an update that is left out or repeated goes unnoticed.
#pragma once

#include <array>
#include <optional>

#include "sharing/big_number.hpp"

namespace sherd {

using Mark = std::array<uint8_t, 16>;
/// Of amounts, which have 64 bits each.
using LongSum = __int128;

/// It never changes, so threads may share it.
class PaillierKey {
 public:
  /// An encryption of zero. It serves once, and takes nearly all the time that an encryption does.
  struct Blinder {
    BigNumber number;
  };

  /// From 2,048 to 8,192 in steps of 128.
  static bool is_size(size_t modulus_bits);
  /// Turns random bytes, half as many as the modulus has, into a candidate for one of its factors. True if it is prime.
  static bool try_prime(MutableBytes candidate);
  /// From two that try_prime() has accepted, end to end. Null if they do not look like that.
  static std::shared_ptr<const PaillierKey> from(ByteView primes);

  const Bytes& modulus() const { return public_; }
  size_t seed_bytes() const { return 2 * public_.size(); }
  /// `seed` is that many fresh random bytes.
  Blinder make_blinder(ByteView seed) const;
  Bytes encrypt(int64_t amount, const Mark& mark, Blinder blinder) const;
  /// Takes any bytes at all. Nothing unless they are a sum of amounts with that mark.
  std::optional<LongSum> decrypt(ByteView ciphertext, const Mark& mark) const;

 private:
  /// What is worked out for each prime, and then joined by the Chinese remainder theorem.
  struct Half {
    BigNumber prime;
    BigNumber square;
    BigNumber order;
    /// Of minus the other prime, modulo this one.
    BigNumber inverse;
    Montgomery montgomery;

    bool prepare(const Half& other, const BigScratch& scratch);
    BigNumber power(const BigNumber& base, const BigNumber& exponent, const BigScratch& scratch) const;
    std::optional<BigNumber> decrypt(const BigNumber& ciphertext, const BigScratch& scratch) const;
  };

  Half p_;
  Half q_;
  BigNumber modulus_;
  BigNumber square_;
  Montgomery montgomery_;
  /// Of q modulo p, and of their squares.
  BigNumber inverse_;
  BigNumber inverse_of_square_;
  Bytes public_;
};

}  // namespace sherd
