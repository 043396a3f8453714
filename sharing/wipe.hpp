// Erasing keys and coefficients in a way that the compiler may not optimise out.
#pragma once

#include <cstring>

#include "base/bytes.hpp"

namespace sherd {

/// A value that is erased when it goes out of scope, however that happens.
template <typename T>
struct Wiped {
  Wiped() = default;
  Wiped(const Wiped&) = delete;
  Wiped& operator=(const Wiped&) = delete;
  ~Wiped() { explicit_bzero(&value, sizeof value); }

  T value;
};

/// The same for bytes on the heap. They start unfilled.
class WipedBuffer {
 public:
  explicit WipedBuffer(size_t size) : buffer_(size) {}
  WipedBuffer(const WipedBuffer&) = delete;
  WipedBuffer& operator=(const WipedBuffer&) = delete;
  ~WipedBuffer() {
    if (!buffer_.empty()) explicit_bzero(buffer_.data(), buffer_.size());
  }

  MutableBytes span() { return buffer_.span(); }
  const uint8_t* data() const { return buffer_.data(); }

 private:
  Buffer buffer_;
};

}  // namespace sherd
