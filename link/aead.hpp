// The AEAD interface: AES-256-GCM, in place.
#pragma once

#include <array>
#include <memory>

#include "base/bytes.hpp"

namespace sherd {

/// One key's schedule, for one thread at a time. It wipes the key when destroyed.
class Aead {
 public:
  using Key = std::array<uint8_t, 32>;
  using Nonce = std::array<uint8_t, 12>;
  static constexpr size_t tag_bytes = 16;

  virtual ~Aead() = default;
  virtual void seal(const Nonce& nonce, ByteView associated, MutableBytes text, uint8_t* tag) = 0;
  /// After false, `text` is garbage.
  [[nodiscard]] virtual bool open(const Nonce& nonce, ByteView associated, MutableBytes text, const uint8_t* tag) = 0;
};

/// Outlives the Aeads that it makes.
class AeadSource {
 public:
  virtual ~AeadSource() = default;
  virtual std::unique_ptr<Aead> make(const Aead::Key& key) = 0;
};

}  // namespace sherd
