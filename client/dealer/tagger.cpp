#include "client/dealer/tagger.hpp"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include <algorithm>

namespace sherd::dealer {

Tagger::Tagger(ByteView tenant_key) : context_(nullptr, EVP_MAC_CTX_free) {
  const std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> hmac(EVP_MAC_fetch(nullptr, "HMAC", nullptr), EVP_MAC_free);
  SHERD_ASSERT(hmac != nullptr);
  context_.reset(EVP_MAC_CTX_new(hmac.get()));
  char digest[] = "SHA256";
  const OSSL_PARAM parameters[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
                                   OSSL_PARAM_construct_end()};
  const bool keyed = context_ && EVP_MAC_init(context_.get(), tenant_key.data(), tenant_key.size(), parameters) == 1;
  SHERD_ASSERT(keyed);
}

partition::Tag Tagger::tag_of(std::string_view key) {
  std::array<uint8_t, 32> digest{};
  size_t size = 0;
  // With no key, it starts again from the state that it has prepared.
  const bool done = EVP_MAC_init(context_.get(), nullptr, 0, nullptr) == 1 &&
                    EVP_MAC_update(context_.get(), bytes_of(key).data(), key.size()) == 1 &&
                    EVP_MAC_final(context_.get(), digest.data(), &size, digest.size()) == 1;
  SHERD_ASSERT(done);
  partition::Tag tag;
  std::copy_n(digest.begin(), tag.size(), tag.begin());
  return tag;
}

}  // namespace sherd::dealer
