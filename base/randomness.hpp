// The randomness interface.
#pragma once

#include <array>

#include "base/bytes.hpp"

namespace sherd {

class Randomness {
 public:
  virtual ~Randomness() = default;
  virtual void fill(MutableBytes out) = 0;

  template <typename T>
  T draw() {
    std::array<uint8_t, sizeof(T)> bytes{};
    fill(bytes);
    T value;
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }
};

/// getrandom(2). It keeps no state, so it is safe across threads and forks.
class SystemRandomness final : public Randomness {
 public:
  void fill(MutableBytes out) override;
};

}  // namespace sherd
