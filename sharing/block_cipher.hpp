// AES-256 on single blocks, for modes to be built on. With a vector kernel, a key's whole state is in this object and a
// call costs no more than its rounds.
#pragma once

#include "sharing/counter_mode.hpp"
#include "sharing/wipe.hpp"

namespace sherd::sharing {

class BlockCipher {
 public:
  BlockCipher(CipherKey key, const Kernel& kernel);

  /// In place. One thread at a time.
  void encrypt(uint8_t* blocks, size_t count) {
    by_kernel_ != nullptr ? by_kernel_(schedule_.value, blocks, count) : encrypt_by_openssl(blocks, count);
  }

 private:
  void encrypt_by_openssl(uint8_t* blocks, size_t count);

  decltype(Kernel::encrypt_blocks) by_kernel_;
  /// Only where the kernel has no cipher.
  std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> context_;
  Wiped<KeySchedule> schedule_;
};

}  // namespace sherd::sharing
