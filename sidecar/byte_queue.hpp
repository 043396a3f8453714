// Bytes that are added at the back and taken from the front, always contiguous. Moving them costs no more than taking
// them did, and memory that a burst needed is given back as it drains.
#pragma once

#include "base/bytes.hpp"
#include "base/limits.hpp"

namespace sherd::sidecar {

class ByteQueue {
 public:
  /// Only to append to.
  Buffer& back() { return buffer_; }
  ByteView view() const { return buffer_.view().subspan(taken_); }
  size_t size() const { return buffer_.size() - taken_; }
  bool empty() const { return size() == 0; }

  /// Moves nothing, so views stay valid.
  void take(size_t count) {
    SHERD_ASSERT(count <= size());
    taken_ += count;
  }

  void compact() {
    if (taken_ == 0 || taken_ < size()) return;
    if (buffer_.capacity() > kept_bytes && size() < buffer_.capacity() / 4) {
      Buffer smaller;
      smaller.append(view());
      buffer_ = std::move(smaller);
    } else {
      buffer_.erase_front(taken_);
    }
    taken_ = 0;
  }

 private:
  static constexpr size_t kept_bytes = 16 * KiB;
  Buffer buffer_;
  size_t taken_ = 0;
};

}  // namespace sherd::sidecar
