// BLAKE2b over several pieces, which may be secret: its state is wiped. The domain and the size of the result are both
// parameters of the hash, so no two uses collide.
#pragma once

#include <sodium/crypto_generichash_blake2b.h>

#include <array>

#include "sharing/wipe.hpp"

namespace sherd::verifiable {

/// Lets libsodium choose its code for this processor.
void start_sodium();

template <size_t Size>
class Hasher {
 public:
  explicit Hasher(std::string_view domain) {
    std::array<uint8_t, crypto_generichash_blake2b_PERSONALBYTES> personal{};
    SHERD_ASSERT(domain.size() <= personal.size());
    domain.copy(reinterpret_cast<char*>(personal.data()), personal.size());
    start_sodium();
    crypto_generichash_blake2b_init_salt_personal(&state_.value, nullptr, 0, Size, nullptr, personal.data());
  }

  /// Pieces are simply joined, so all but one must be of a fixed size, or be counted.
  Hasher& add(ByteView piece) {
    crypto_generichash_blake2b_update(&state_.value, piece.data(), piece.size());
    return *this;
  }
  Hasher& add(uint8_t byte) { return add({&byte, 1}); }

  std::array<uint8_t, Size> finish() {
    std::array<uint8_t, Size> result;
    crypto_generichash_blake2b_final(&state_.value, result.data(), Size);
    return result;
  }

 private:
  Wiped<crypto_generichash_blake2b_state> state_;
};

/// Enough to make a uniform exponent or point of.
using WideHasher = Hasher<64>;

}  // namespace sherd::verifiable
