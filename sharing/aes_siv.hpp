// AES-SIV (RFC 5297) with a 512-bit key and no associated data: equal messages give equal ciphertexts, and nothing else
// shows but their lengths.
//
// OpenSSL's own must be given its key again for each message, which costs many times what a short message does. So this
// runs the mode over the block cipher, for several messages at once. The tests compare the two.
#pragma once

#include <array>

#include "sharing/block_cipher.hpp"
#include "sharing/kernels/choice.hpp"

namespace sherd {

/// For one thread at a time.
class AesSiv {
 public:
  using Key = std::array<uint8_t, 64>;
  using Iv = std::array<uint8_t, 16>;
  static constexpr size_t overhead = sizeof(Iv);

  explicit AesSiv(const Key& key, const sharing::Kernel& kernel = sharing::fastest_kernel());

  /// What the message's ciphertext starts with. It is a pseudorandom function, which the RFC calls S2V.
  Iv iv_of(ByteView message);
  Bytes seal(ByteView message);
  /// Appends the messages end to end. False unless all are authentic, and what it has appended is then garbage.
  [[nodiscard]] bool open(std::span<const Bytes> sealed, Buffer& out);

 private:
  using Block = unsigned __int128;
  /// One message on its way through.
  struct Lane {
    ByteView in;
    uint8_t* out;
    Block iv;
  };
  struct Masks {
    /// CMAC's two subkeys, for a last block that is whole and for one that is not.
    Block whole;
    Block padded;
    /// The RFC's D, and its double.
    Block for_long;
    Block for_short;
  };

  Block block_of(ByteView message, size_t offset) const;
  void work_out_ivs(std::span<Lane> lanes);
  void apply_keystreams(std::span<const Lane> lanes);

  sharing::BlockCipher authenticating_;
  sharing::BlockCipher encrypting_;
  Wiped<Masks> masks_;
};

}  // namespace sherd
