// A key's tag: HMAC-SHA-256 under the tenant's key, cut to 16 bytes.
#pragma once

#include <openssl/types.h>

#include <memory>

#include "protocol/partition/docket.hpp"

namespace sherd::dealer {

inline constexpr size_t tenant_key_bytes = 32;
/// That of the record which holds the key of the tenant's CRDT counters.
inline constexpr partition::Tag tag_of_paillier_key{1};

/// Such a record is not the user's data. Nobody can find a name that has its tag.
inline bool holds_a_tenants_key(const partition::Tag& tag) {
  return tag == partition::tag_of_tenant_key || tag == tag_of_paillier_key;
}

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
