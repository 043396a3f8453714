// A bounded queue from one stage to another: one producer, one consumer, no locks.
// Nothing waits on a full ring. Each producer says what it does instead: keep the item for later, or drop it.
#pragma once

#include <atomic>
#include <bit>
#include <memory>
#include <optional>

#include "base/assert.hpp"
#include "base/doorbell.hpp"

namespace sherd {

template <typename T>
class Ring {
 public:
  explicit Ring(size_t capacity) : cells_(std::make_unique<std::optional<T>[]>(capacity)), capacity_(capacity) {
    SHERD_ASSERT(std::has_single_bit(capacity));
  }

  /// For ends on different threads, before they start. A push wakes the consumer; a pop wakes a producer that
  /// found the ring full.
  void connect(Doorbell& producer, Doorbell& consumer) {
    producer_ = &producer;
    consumer_ = &consumer;
  }

  void disconnect() { producer_ = consumer_ = nullptr; }

  /// Producer only. While this is false, the next push succeeds.
  bool full() {
    if (!at_capacity()) return false;
    if (producer_ == nullptr) return true;
    producer_waits_.exchange(true);
    return at_capacity();
  }

  /// Producer only. Leaves `item` untouched and returns false if the ring is full.
  template <typename Item>
  [[nodiscard]] bool try_push(Item&& item) {
    if (full()) return false;
    const size_t tail = tail_.load(std::memory_order_relaxed);
    cells_[tail & (capacity_ - 1)].emplace(std::forward<Item>(item));
    tail_.store(tail + 1, std::memory_order_release);
    if (consumer_ != nullptr) consumer_->ring();
    return true;
  }

  /// For a producer that has checked full(), or that counts what it has in flight.
  template <typename Item>
  void push(Item&& item) {
    const bool pushed = try_push(std::forward<Item>(item));
    SHERD_ASSERT(pushed);
  }

  /// Consumer only.
  std::optional<T> pop() {
    const size_t head = head_.load(std::memory_order_relaxed);
    std::optional<T> item;
    if (head == tail_.load(std::memory_order_acquire)) return item;
    item.swap(cells_[head & (capacity_ - 1)]);
    head_.store(head + 1, std::memory_order_release);
    if (producer_ != nullptr && producer_waits_.exchange(false)) producer_->ring();
    return item;
  }

  size_t capacity() const { return capacity_; }

 private:
  bool at_capacity() const {
    return tail_.load(std::memory_order_relaxed) - head_.load(std::memory_order_acquire) == capacity_;
  }

  static constexpr size_t cache_line = 64;
  std::unique_ptr<std::optional<T>[]> cells_;
  size_t capacity_;
  Doorbell* producer_ = nullptr;
  Doorbell* consumer_ = nullptr;
  alignas(cache_line) std::atomic<size_t> head_ = 0;
  std::atomic<bool> producer_waits_ = false;
  alignas(cache_line) std::atomic<size_t> tail_ = 0;
};

}  // namespace sherd
