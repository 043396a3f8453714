// The receiving half of a link: each datagram counts once, and fragments become whole messages, in any order.
#pragma once

#include <array>
#include <bitset>
#include <map>
#include <optional>

#include "link/datagram.hpp"

namespace sherd {

/// For signals. One that is older than the window is taken for a replay.
class ReplayWindow {
 public:
  /// Only for a datagram that has been authenticated. False if it was seen before.
  bool admit(uint64_t sequence);

 private:
  uint64_t next_ = 0;
  /// Bit i is next_ - 1 - i.
  uint64_t seen_ = 0;
};

class ReceiveWindow {
 public:
  enum class Outcome { partial, complete, replayed, malformed };

  /// Takes an authenticated fragment's body. On `complete`, `message` is set.
  Outcome add(uint64_t sequence, ByteView body, Bytes& message);

  /// Valid until the next call.
  Receipt receipt();
  uint64_t first_missing() const { return next_; }
  /// Whether the sender is waiting on a receipt to go on: something is lost, or a message is still under way.
  bool incomplete() const { return end_ > next_ || !partial_.empty(); }

 private:
  struct Partial {
    Buffer bytes;
    size_t stride = 0;
    size_t missing = 0;
  };

  Outcome reassemble(uint64_t sequence, ByteView body, Bytes& message);

  /// Everything before next_ has arrived, and nothing from end_ on.
  uint64_t next_ = 0;
  uint64_t end_ = 0;
  std::bitset<window_fragments> arrived_;
  std::array<uint8_t, window_fragments / 8> bitmap_{};
  /// By the sequence number of the first fragment.
  std::map<uint64_t, Partial> partial_;
  size_t partial_bytes_ = 0;
};

}  // namespace sherd
