// Byte strings: a view, a growable buffer with one owner, and an immutable slice that threads can share.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/assert.hpp"

namespace sherd {

using ByteView = std::span<const uint8_t>;
using MutableBytes = std::span<uint8_t>;

inline ByteView bytes_of(std::string_view text) { return {reinterpret_cast<const uint8_t*>(text.data()), text.size()}; }
inline std::string_view text_of(ByteView bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
std::string to_hex(ByteView bytes);
/// False unless `text` is exactly `out.size()` pairs of hex digits.
bool from_hex(std::string_view text, MutableBytes out);

/// Like a vector of bytes, but it never fills what it adds.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t size) { resize(size); }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() { std::free(data_); }

  uint8_t* data() { return data_; }
  const uint8_t* data() const { return data_; }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  ByteView view() const { return {data_, size_}; }
  MutableBytes span() { return {data_, size_}; }

  void reserve(size_t capacity) {
    if (capacity > capacity_) grow(capacity);
  }
  void resize(size_t size) {
    reserve(size);
    size_ = size;
  }
  void clear() { size_ = 0; }
  /// Adds `count` bytes and returns them for the caller to fill.
  uint8_t* extend(size_t count) {
    resize(size_ + count);
    return data_ + size_ - count;
  }
  void append(ByteView bytes) {
    if (!bytes.empty()) std::memcpy(extend(bytes.size()), bytes.data(), bytes.size());
  }
  void append(std::string_view text) { append(bytes_of(text)); }
  void erase_front(size_t count);

 private:
  friend class Bytes;
  void grow(size_t least);
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  uint8_t* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

/// Copying or slicing one costs a reference count. A slice keeps the whole allocation alive.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(Buffer&& buffer);
  static Bytes copy_of(ByteView bytes);

  const uint8_t* data() const { return data_.get(); }
  size_t size() const { return data_ ? size_ : 0; }
  bool empty() const { return size() == 0; }
  ByteView view() const { return {data(), size()}; }
  Bytes slice(size_t offset, size_t count) const {
    SHERD_ASSERT(offset <= size() && count <= size() - offset);
    Bytes part;
    part.data_ = {data_, data() + offset};
    part.size_ = count;
    return part;
  }
  bool operator==(const Bytes& other) const { return text_of(view()) == text_of(other.view()); }

 private:
  std::shared_ptr<const uint8_t> data_;
  size_t size_ = 0;
};

}  // namespace sherd
