#include "sharing/verifiable/signatures.hpp"

#include <sodium/core.h>
#include <sodium/crypto_sign_ed25519.h>

#include "sharing/verifiable/hasher.hpp"

namespace sherd::verifiable {
namespace {

class Ed25519 final : public Signatures {
 public:
  Ed25519() { start_sodium(); }

  SigningKey key_from(std::span<const uint8_t, 32> seed) const override {
    PublicKey unused;
    SigningKey key;
    crypto_sign_ed25519_seed_keypair(unused.data(), key.data(), seed.data());
    return key;
  }

  Signature sign(const SigningKey& key, const Digest& digest) const override {
    Signature signature;
    crypto_sign_ed25519_detached(signature.data(), nullptr, digest.data(), digest.size(), key.data());
    return signature;
  }

  bool verify(const PublicKey& key, const Digest& digest, const Signature& signature) const override {
    return crypto_sign_ed25519_verify_detached(signature.data(), digest.data(), digest.size(), key.data()) == 0;
  }
};

}  // namespace

void start_sodium() {
  static const bool started = sodium_init() >= 0;
  SHERD_ASSERT(started);
}

Digest digest_of(std::string_view domain, ByteView bytes) { return Hasher<sizeof(Digest)>(domain).add(bytes).finish(); }

PublicKey public_half(const SigningKey& key) {
  PublicKey half;
  crypto_sign_ed25519_sk_to_pk(half.data(), key.data());
  return half;
}

const Signatures& ed25519() {
  static const Ed25519 signatures;
  return signatures;
}

}  // namespace sherd::verifiable
