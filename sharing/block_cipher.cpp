#include "sharing/block_cipher.hpp"

#include <openssl/evp.h>

#include "base/error.hpp"

namespace sherd::sharing {

BlockCipher::BlockCipher(CipherKey key, const Kernel& kernel)
    : by_kernel_(kernel.encrypt_blocks), context_(nullptr, EVP_CIPHER_CTX_free) {
  if (by_kernel_ != nullptr) {
    std::memcpy(schedule_.value.bytes, key.data(), key.size());
    kernel.expand_key(schedule_.value);
    return;
  }
  context_.reset(EVP_CIPHER_CTX_new());
  if (!context_ || EVP_EncryptInit_ex2(context_.get(), EVP_aes_256_ecb(), key.data(), nullptr, nullptr) != 1)
    throw Error("OpenSSL offers no AES-256. Check that openssl.cnf activates the default provider");
}

void BlockCipher::encrypt_by_openssl(uint8_t* blocks, size_t count) {
  const auto size = static_cast<int>(count * aes_block_bytes);
  int written = 0;
  const int status = EVP_EncryptUpdate(context_.get(), blocks, &written, blocks, size);
  SHERD_ASSERT(status == 1 && written == size);
}

}  // namespace sherd::sharing
