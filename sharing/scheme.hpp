// The ways in which a secret can be dealt. The values are stored and sent, so they never change.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sherd {

enum class Scheme : uint8_t {
  /// Shamir over GF(2^8). A share is as long as the secret.
  shamir = 1,
  /// Secret sharing made short: encrypt under a fresh key, erasure-code the ciphertext, Shamir-share the key.
  ssms = 2,
};

/// A cluster's setting.
enum class SchemePolicy : uint8_t { shamir = 1, ssms = 2, automatic = 3 };

enum class CoefficientSource : uint8_t {
  /// AES-256-CTR under a key drawn for each dealing.
  aes_ctr,
  /// Every coefficient straight from the Randomness given.
  system,
};

Scheme choose_scheme(SchemePolicy policy, unsigned threshold, size_t secret_bytes);

/// An empty secret has empty shares under every scheme.
size_t share_size(Scheme scheme, unsigned threshold, size_t secret_bytes);

}  // namespace sherd
