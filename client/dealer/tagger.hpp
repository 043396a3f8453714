// A key's tag: HMAC-SHA-256 under the tenant's key, cut to 16 bytes.
#pragma once

#include <openssl/types.h>

#include <memory>

#include "protocol/partition/docket.hpp"

namespace sherd::dealer {

inline constexpr size_t tenant_key_bytes = 32;

class Tagger {
 public:
  explicit Tagger(ByteView tenant_key);

  partition::Tag tag_of(std::string_view key);

 private:
  std::unique_ptr<EVP_MAC_CTX, void (*)(EVP_MAC_CTX*)> context_;
};

/// Tags are uniform already.
struct TagHash {
  size_t operator()(const partition::Tag& tag) const noexcept {
    size_t hash = 0;
    std::memcpy(&hash, tag.data(), sizeof hash);
    return hash;
  }
};

}  // namespace sherd::dealer
