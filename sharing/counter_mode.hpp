// AES-256-CTR from the libraries. There is no nonce, so a key must never serve two messages.
#pragma once

#include <openssl/types.h>

#include <memory>

#include "base/bytes.hpp"
#include "sharing/kernels/kernel.hpp"

namespace sherd::sharing {

using CipherKey = std::span<const uint8_t, aes_key_bytes>;

/// Encrypts or decrypts with stream 0: by IPsec-MB where it is built in and runs, otherwise by OpenSSL. `out` is either
/// `in` itself or apart from it.
void apply_counter_mode(CipherKey key, ByteView in, uint8_t* out);

/// A key has many streams: the first counter block of stream s is s * 2^64, big-endian.
class OpensslCounterMode {
 public:
  explicit OpensslCounterMode(CipherKey key);

  /// Adds to `in` the stream's bytes from `offset` on.
  void apply(uint64_t stream, size_t offset, ByteView in, uint8_t* out);
  void keystream(uint64_t stream, size_t offset, MutableBytes out);

 private:
  void advance(ByteView in, uint8_t* out);

  std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> context_;
};

}  // namespace sherd::sharing
