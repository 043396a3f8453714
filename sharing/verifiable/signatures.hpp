// Hashes and signatures. Signing is an interface so that a simulation can afford it.
#pragma once

#include <array>
#include <string_view>

#include "base/bytes.hpp"

namespace sherd::verifiable {

using Digest = std::array<uint8_t, 32>;

/// BLAKE2b-256. Each use has a domain of its own, of at most 16 bytes, which is the hash's personalisation.
Digest digest_of(std::string_view domain, ByteView bytes);

using PublicKey = std::array<uint8_t, 32>;
/// A seed, and then its public key.
using SigningKey = std::array<uint8_t, 64>;
using Signature = std::array<uint8_t, 64>;

class Signatures {
 public:
  virtual ~Signatures() = default;

  virtual SigningKey key_from(std::span<const uint8_t, 32> seed) const = 0;
  /// It needs no randomness.
  virtual Signature sign(const SigningKey& key, const Digest& digest) const = 0;
  /// It takes any bytes at all.
  virtual bool verify(const PublicKey& key, const Digest& digest, const Signature& signature) const = 0;
};

PublicKey public_half(const SigningKey& key);

/// On libsodium.
const Signatures& ed25519();

}  // namespace sherd::verifiable
