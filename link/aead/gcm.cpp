#include "link/aead/gcm.hpp"

#ifdef SHERD_HAS_IPSEC_MB
#include <openssl/crypto.h>

#include "sharing/ipsec_mb.hpp"
#include "sharing/wipe.hpp"
#endif

namespace sherd {

#ifdef SHERD_HAS_IPSEC_MB
namespace {

/// Uses only the direct calls, so that Aeads on different threads can share one library instance.
class IpsecMbGcm final : public Aead {
 public:
  IpsecMbGcm(const IpsecMb& library, const Key& key) : library_(library.get()) {
    IMB_AES256_GCM_PRE(library_, key.data(), &key_.value);
  }

  void seal(const Nonce& nonce, ByteView associated, MutableBytes text, uint8_t* tag) override {
    IMB_AES256_GCM_ENC(library_, &key_.value, &context_.value, text.data(), text.data(), text.size(), nonce.data(),
                       associated.data(), associated.size(), tag, tag_bytes);
  }

  bool open(const Nonce& nonce, ByteView associated, MutableBytes text, const uint8_t* tag) override {
    // IPsec-MB does not verify: it computes the tag, or leaves it untouched if it refuses the arguments. Starting from
    // a mismatch makes that a failure too.
    std::array<uint8_t, tag_bytes> computed{static_cast<uint8_t>(~tag[0])};
    IMB_AES256_GCM_DEC(library_, &key_.value, &context_.value, text.data(), text.data(), text.size(), nonce.data(),
                       associated.data(), associated.size(), computed.data(), tag_bytes);
    return CRYPTO_memcmp(computed.data(), tag, tag_bytes) == 0;
  }

 private:
  Wiped<gcm_key_data> key_;
  Wiped<gcm_context_data> context_;
  IMB_MGR* library_;
};

class IpsecMbGcmSource final : public AeadSource {
 public:
  std::unique_ptr<Aead> make(const Aead::Key& key) override { return std::make_unique<IpsecMbGcm>(library_, key); }

 private:
  IpsecMb library_;
};

}  // namespace
#endif

std::unique_ptr<AeadSource> make_aead_source() {
#ifdef SHERD_HAS_IPSEC_MB
  if (IpsecMb::runs_here()) return std::make_unique<IpsecMbGcmSource>();
#endif
  return make_openssl_aead_source();
}

}  // namespace sherd
