// AES-SIV (RFC 5297) with a 512-bit key and no associated data: equal messages give equal ciphertexts, and nothing else
// shows but their lengths.
//
// OpenSSL's own must be given its key again for each message, which costs many times what a short message does. So this
// runs the mode over OpenSSL's AES, for several messages at once. The tests compare the two.
#pragma once

#include <openssl/types.h>

#include <array>
#include <memory>

#include "base/bytes.hpp"
#include "sharing/wipe.hpp"

namespace sherd {

/// For one thread at a time.
class AesSiv {
 public:
  using Key = std::array<uint8_t, 64>;
  using Iv = std::array<uint8_t, 16>;
  static constexpr size_t overhead = sizeof(Iv);

  explicit AesSiv(const Key& key);

  /// What the message's ciphertext starts with. It is a pseudorandom function, which the RFC calls S2V.
  Iv iv_of(ByteView message);
  Bytes seal(ByteView message);
  /// Appends the messages end to end. False unless all are authentic, and what it has appended is then garbage.
  [[nodiscard]] bool open(std::span<const Bytes> sealed, Buffer& out);

 private:
  using Block = unsigned __int128;
  using Context = std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)>;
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

  static Context keyed(const uint8_t* key);
  Block block_of(ByteView message, size_t offset) const;
  void work_out_ivs(std::span<Lane> lanes);
  void apply_keystreams(std::span<const Lane> lanes);

  Context authenticating_;
  Context encrypting_;
  Wiped<Masks> masks_;
};

}  // namespace sherd
