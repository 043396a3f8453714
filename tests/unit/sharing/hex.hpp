// Published vectors, as bytes.
#pragma once

#include <array>

#include "base/bytes.hpp"

namespace sherd {

template <size_t Size = 32>
std::array<uint8_t, Size> hex(std::string_view text) {
  std::array<uint8_t, Size> bytes{};
  const bool sound = from_hex(text, bytes);
  SHERD_ASSERT(sound);
  return bytes;
}

}  // namespace sherd
