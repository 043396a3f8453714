// The stored format of names, registers and members. Every key comes from the tenant's by HKDF-SHA-256.
//
//   A tag           S2V of the name, which is AES-CMAC in effect.
//   A set's member  AES-SIV, under a key that is S2V of the set's tag and each of the bytes 0 to 3.
//   A register      salt (16 bytes), number (8), AES-256-GCM of the value with the tag and the type as associated data.
//                   Each dealer draws a salt, has a key for it and numbers what it seals, so no nonce comes twice.
//   A bound         As a register of 8 bytes.
#pragma once

#include <unordered_map>

#include "client/dealer/crdt/cipher.hpp"
#include "client/dealer/tagger.hpp"
#include "link/aead.hpp"
#include "sharing/aes_siv.hpp"

namespace sherd::dealer {

/// `last` fits a byte.
std::array<uint8_t, sizeof(crdt::Tag) + 1> followed_by(const crdt::Tag& tag, auto last) {
  std::array<uint8_t, sizeof tag + 1> bytes{};
  *std::ranges::copy(tag, bytes.begin()).out = static_cast<uint8_t>(last);
  return bytes;
}

/// S2V under the key that the tenant's gives for that purpose.
std::unique_ptr<AesSiv> derive_function(ByteView tenant_key, std::string_view purpose);

class Sealer final : public ValueCipher {
 public:
  /// The key outlives it.
  Sealer(ByteView tenant_key, Randomness& randomness);

  crdt::Tag tag_of(std::string_view name) override { return names_->iv_of(bytes_of(name)); }
  Bytes seal(const crdt::Tag& tag, crdt::Type type, std::string_view value) override;
  std::optional<std::span<const std::string_view>> open(const crdt::Tag& tag, crdt::Type type,
                                                        std::span<const Bytes> sealed) override;

 private:
  using Salt = std::array<uint8_t, 16>;

  AesSiv& cipher_of_set(const crdt::Tag& tag);
  Aead& cipher_of_salt(const Salt& salt);
  bool open_register(const crdt::Tag& tag, crdt::Type type, ByteView sealed);

  ByteView tenant_key_;
  std::unique_ptr<AesSiv> names_;
  std::unique_ptr<AesSiv> set_keys_;
  std::unique_ptr<AeadSource> gcm_;
  Salt salt_;
  uint64_t sealed_ = 0;
  /// When one of these is full, an entry makes way.
  std::unordered_map<crdt::Tag, AesSiv, TagHash> sets_;
  std::unordered_map<Salt, std::unique_ptr<Aead>, TagHash> salts_;
  Buffer opened_;
  std::vector<std::string_view> values_;
};

}  // namespace sherd::dealer
