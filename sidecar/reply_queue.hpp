// Replies that a client has yet to read. Small ones are gathered, to go in one write; large ones are never copied.
#pragma once

#include <list>

#include "sidecar/byte_queue.hpp"

namespace sherd::sidecar {

class ReplyQueue {
 public:
  /// Only to append to.
  Buffer& back() { return gathered_.back(); }

  void append(const Bytes& replies) {
    if (replies.size() < large_bytes) return back().append(replies.view());
    if (!gathered_.empty()) add_block(Bytes::copy_of(std::exchange(gathered_, {}).view()));
    add_block(replies);
  }

  /// The oldest bytes, which may not be all.
  ByteView front() const { return blocks_.empty() ? gathered_.view() : blocks_.front().view().subspan(taken_); }

  /// No more than front() has.
  void take(size_t count) {
    if (blocks_.empty()) {
      gathered_.take(count);
      return gathered_.compact();
    }
    taken_ += count;
    if (taken_ != blocks_.front().size()) return;
    block_bytes_ -= std::exchange(taken_, 0);
    blocks_.pop_front();
  }

  size_t size() const { return memory_bytes() - taken_; }
  bool empty() const { return size() == 0; }
  /// A large reply takes its room until the last of it is written.
  size_t memory_bytes() const { return block_bytes_ + gathered_.size(); }

 private:
  static constexpr size_t large_bytes = 64 * KiB;

  void add_block(Bytes block) {
    block_bytes_ += block.size();
    blocks_.push_back(std::move(block));
  }

  std::list<Bytes> blocks_;
  size_t block_bytes_ = 0;
  /// Of the first block.
  size_t taken_ = 0;
  ByteQueue gathered_;
};

}  // namespace sherd::sidecar
