// Random numbers for commands, from one key that is drawn at start. No client can foresee them from those it has seen.
#pragma once

#include <sodium.h>

#include <array>

#include "base/codec.hpp"

namespace sherd::sidecar {

class Dice {
 public:
  using Key = std::array<uint8_t, crypto_shorthash_KEYBYTES>;

  explicit Dice(const Key& key) : key_(key) {}

  uint64_t draw() {
    std::array<uint8_t, crypto_shorthash_BYTES> word{};
    store(word.data(), ++count_);
    crypto_shorthash(word.data(), std::array(word).data(), word.size(), key_.data());
    return load<uint64_t>(word.data());
  }
  /// The bound is far below 2^64, so no bias shows.
  size_t below(size_t bound) { return draw() % bound; }

 private:
  Key key_;
  uint64_t count_ = 0;
};

}  // namespace sherd::sidecar
