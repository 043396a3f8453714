// Paillier ciphertexts that hide nothing: the modulus is 2^64 - 1, and there is no randomness. A node adds them as it
// does real ones. R is 1 + 2n modulo n^2, so the Montgomery form of 1 + mn is 1 + (m + 2)n.
#pragma once

#include "base/bytes.hpp"

namespace sherd::sim::toy_paillier {

__extension__ using Wide = __int128;
__extension__ using Ciphertext = unsigned __int128;
inline constexpr Wide n = UINT64_MAX;

inline Bytes modulus() { return Bytes::copy_of(bytes_of(std::string(8, '\xff'))); }

inline Bytes encrypt(int64_t amount) {
  const Ciphertext number = 1 + static_cast<Ciphertext>((n + amount + 2) % n) * UINT64_MAX;
  return Bytes::copy_of({reinterpret_cast<const uint8_t*>(&number), sizeof number});
}

inline int64_t decrypt(const Bytes& ciphertext) {
  Ciphertext number = 0;
  SHERD_ASSERT(ciphertext.size() == sizeof number);
  std::memcpy(&number, ciphertext.data(), sizeof number);
  SHERD_ASSERT(number % UINT64_MAX == 1);
  const Wide amount = static_cast<Wide>(number / UINT64_MAX) - 2;
  return static_cast<int64_t>(amount > n / 2 ? amount - n : amount);
}

}  // namespace sherd::sim::toy_paillier
