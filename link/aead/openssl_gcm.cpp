#include <openssl/evp.h>

#include <climits>

#include "base/error.hpp"
#include "link/aead/gcm.hpp"

namespace sherd {
namespace {

void expect_success(int status) { SHERD_ASSERT(status == 1); }

class OpensslGcm final : public Aead {
 public:
  explicit OpensslGcm(const Key& key) {
    if (!context_ || EVP_EncryptInit_ex2(context_.get(), EVP_aes_256_gcm(), key.data(), nullptr, nullptr) != 1) {
      throw Error("OpenSSL offers no AES-256-GCM. Check that openssl.cnf activates the default provider");
    }
  }

  void seal(const Nonce& nonce, ByteView associated, MutableBytes text, uint8_t* tag) override {
    expect_success(EVP_EncryptInit_ex2(context_.get(), nullptr, nullptr, nonce.data(), nullptr));
    absorb(associated, nullptr);
    absorb(text, text.data());
    expect_success(finish());
    expect_success(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_AEAD_GET_TAG, tag_bytes, tag));
  }

  bool open(const Nonce& nonce, ByteView associated, MutableBytes text, const uint8_t* tag) override {
    expect_success(EVP_DecryptInit_ex2(context_.get(), nullptr, nullptr, nonce.data(), nullptr));
    absorb(associated, nullptr);
    absorb(text, text.data());
    // The call only reads the tag.
    expect_success(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_AEAD_SET_TAG, tag_bytes, const_cast<uint8_t*>(tag)));
    return finish() == 1;
  }

 private:
  /// Without `out`, the bytes are only authenticated.
  void absorb(ByteView in, uint8_t* out) {
    if (in.empty()) return;
    SHERD_ASSERT(in.size() <= INT_MAX);
    int written = 0;
    expect_success(EVP_CipherUpdate(context_.get(), out, &written, in.data(), static_cast<int>(in.size())));
  }

  int finish() {
    std::array<uint8_t, EVP_MAX_BLOCK_LENGTH> no_output{};
    int written = 0;
    return EVP_CipherFinal_ex(context_.get(), no_output.data(), &written);
  }

  /// Freeing it wipes the key.
  std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context_{EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free};
};

class OpensslGcmSource final : public AeadSource {
 public:
  std::unique_ptr<Aead> make(const Aead::Key& key) override { return std::make_unique<OpensslGcm>(key); }
};

}  // namespace

std::unique_ptr<AeadSource> make_openssl_aead_source() { return std::make_unique<OpensslGcmSource>(); }

}  // namespace sherd
