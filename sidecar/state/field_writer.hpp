// base/codec.hpp's encoding of integers and byte strings, for what every command pays for. The caller makes room for a
// whole record at once, where Writer would check for it at each field.
#pragma once

#include "base/codec.hpp"

namespace sherd::sidecar {

/// What stands before a byte string or a list.
inline constexpr size_t count_bytes = sizeof(uint32_t);

class FieldWriter {
 public:
  explicit FieldWriter(uint8_t* to) : to_(to) {}

  template <Scalar T>
  void put(T value) {
    store(to_, value);
    to_ += sizeof value;
  }
  void put(ByteView bytes) {
    put(static_cast<uint32_t>(bytes.size()));
    if (!bytes.empty()) std::memcpy(to_, bytes.data(), bytes.size());
    to_ += bytes.size();
  }

 private:
  uint8_t* to_;
};

}  // namespace sherd::sidecar
