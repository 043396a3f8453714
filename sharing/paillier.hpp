// Paillier's cryptosystem with g = n + 1, on OpenSSL's big numbers. Multiplying ciphertexts adds their plaintexts.
//
// A ciphertext is kept in Montgomery form, as c * R mod n^2 with R = 2^(8 * its size), so that an addition is one
// multiplication and no division. Numbers are little-endian, and a ciphertext is twice as long as the modulus.
#pragma once

#include <memory>
#include <optional>

#include "base/bytes.hpp"

namespace sherd {

/// All that a node has. It belongs to one thread.
class PaillierModulus {
 public:
  /// Null unless it is odd, has its top bit set, and is 8 to 1,024 bytes long, in whole words of 8. How long it must be
  /// to be safe is for whoever encrypts to say.
  static std::unique_ptr<PaillierModulus> from(ByteView modulus);
  virtual ~PaillierModulus() = default;

  /// Of the right size, and less than n^2.
  virtual bool well_formed(ByteView ciphertext) const = 0;
  /// These take any bytes at all, and give nothing for what is no ciphertext.
  virtual std::optional<Bytes> add(ByteView left, ByteView right) = 0;
  virtual std::optional<Bytes> negate(ByteView ciphertext) = 0;
};

}  // namespace sherd
