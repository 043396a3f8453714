// An AEAD that hides nothing, so that the wiretap reads what the receiver will. Its tag still binds the key and the
// nonce, so a datagram of another link does not open.
#pragma once

#include "link/aead.hpp"

namespace sherd::sim {

class ClearCipher final : public Aead {
 public:
  explicit ClearCipher(const Key& key) : key_(key) {}

  void seal(const Nonce& nonce, ByteView /*associated*/, MutableBytes /*text*/, uint8_t* tag) override {
    std::memcpy(tag, key_.data(), tag_bytes);
    for (size_t index = 0; index < nonce.size(); ++index) tag[index] ^= nonce[index];
  }
  bool open(const Nonce& nonce, ByteView associated, MutableBytes text, const uint8_t* tag) override {
    std::array<uint8_t, tag_bytes> expected{};
    seal(nonce, associated, text, expected.data());
    return std::memcmp(tag, expected.data(), tag_bytes) == 0;
  }

 private:
  Key key_;
};

class ClearCiphers final : public AeadSource {
 public:
  std::unique_ptr<Aead> make(const Aead::Key& key) override { return std::make_unique<ClearCipher>(key); }
};

}  // namespace sherd::sim
