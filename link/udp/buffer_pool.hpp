// A bounded pool of equal buffers. The one returned last is lent first, so the working set stays in cache and pages
// that were never needed are never touched.
#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <cstdint>
#include <vector>

#include "base/assert.hpp"
#include "base/error.hpp"

namespace sherd {

class BufferPool {
 public:
  BufferPool(size_t count, size_t buffer_bytes)
      : count_(count), stride_((buffer_bytes + cache_line_bytes - 1) / cache_line_bytes * cache_line_bytes) {
    SHERD_ASSERT(count != 0);
    returned_.reserve(count);
    void* memory = mmap(nullptr, count_ * stride_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
      throw Error("cannot reserve {} bytes for packets: {}", count_ * stride_, describe_errno(errno));
    }
    madvise(memory, count_ * stride_, MADV_HUGEPAGE);
    memory_ = static_cast<uint8_t*>(memory);
  }
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool() { munmap(memory_, count_ * stride_); }

  size_t available() const { return count_ - ever_lent_ + returned_.size(); }

  uint8_t* take() {
    if (returned_.empty()) {
      SHERD_ASSERT(ever_lent_ < count_);
      return memory_ + stride_ * ever_lent_++;
    }
    uint8_t* buffer = returned_.back();
    returned_.pop_back();
    return buffer;
  }
  void give_back(uint8_t* buffer) { returned_.push_back(buffer); }

 private:
  /// Different threads fill neighbouring buffers, so none share a line.
  static constexpr size_t cache_line_bytes = 64;

  size_t count_;
  size_t stride_;
  uint8_t* memory_ = nullptr;
  size_t ever_lent_ = 0;
  std::vector<uint8_t*> returned_;
};

}  // namespace sherd
