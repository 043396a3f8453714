#include "base/bytes.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <charconv>
#include <new>

namespace sherd {
namespace {

constexpr size_t large_bytes = size_t{256} * 1024;

/// An allocator keeps freed memory for a while, and a huge page is resident whole. So what a buffer has outgrown, and
/// the room that it has yet to use, could otherwise take more than twice its size.
void return_pages(MutableBytes memory) {
  constexpr size_t page_bytes = 4096;
  memory = memory.subspan(std::min(memory.size(), -reinterpret_cast<uintptr_t>(memory.data()) % page_bytes));
  madvise(memory.data(), memory.size() / page_bytes * page_bytes, MADV_DONTNEED);
}

}  // namespace

std::string to_hex(ByteView bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const uint8_t byte : bytes) {
    text += digits[byte >> 4];
    text += digits[byte & 15];
  }
  return text;
}

bool from_hex(std::string_view text, MutableBytes out) {
  if (text.size() != 2 * out.size()) return false;
  for (size_t index = 0; index < out.size(); ++index) {
    const char* pair = &text[2 * index];
    if (std::from_chars(pair, pair + 2, out[index], 16).ptr != pair + 2) return false;
  }
  return true;
}

void Buffer::erase_front(size_t count) {
  SHERD_ASSERT(count <= size_);
  size_ -= count;
  if (size_ != 0 && count != 0) std::memmove(data_, data_ + count, size_);
}

void Buffer::grow(size_t least) {
  const size_t capacity = std::max({least, capacity_ + capacity_ / 2, size_t{64}});
  const bool large = size_ >= large_bytes;
  void* grown = large ? std::malloc(capacity) : std::realloc(data_, capacity);
  if (grown == nullptr) throw std::bad_alloc();
  if (large) {
    std::memcpy(grown, data_, size_);
    return_pages({data_, capacity_});
    return_pages({static_cast<uint8_t*>(grown) + size_, capacity - size_});
    std::free(data_);
  }
  data_ = static_cast<uint8_t*>(grown);
  capacity_ = capacity;
}

Bytes::Bytes(Buffer&& buffer) {
  if (buffer.empty()) return;
  size_ = std::exchange(buffer.size_, 0);
  buffer.capacity_ = 0;
  data_.reset(std::exchange(buffer.data_, nullptr), [](uint8_t* data) { std::free(data); });
}

Bytes Bytes::copy_of(ByteView bytes) {
  Buffer buffer;
  buffer.append(bytes);
  return Bytes(std::move(buffer));
}

}  // namespace sherd
