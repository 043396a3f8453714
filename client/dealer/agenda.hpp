// One conversation as the keyspace sees it: orders that wait, the keys that it watches, and replies not yet taken.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "client/dealer/order.hpp"

namespace sherd::dealer {

class Agenda {
 public:
  static constexpr size_t widest_window = 1024;

  void add(Order order);
  size_t size() const { return orders_.size(); }
  /// It stays where it is until it is answered.
  Order& operator[](size_t index) { return orders_[index]; }
  size_t held_bytes() const { return held_bytes_; }

  /// These two end the first order. `reply` is in RESP.
  void answer(std::string_view reply);
  /// One that needs no node gets its own reply even so.
  void fail(std::string_view error);

  std::string_view replies() const { return text_of(replies_.view()).substr(consumed_); }
  void consume(size_t bytes);
  /// Its replies only say that a transaction was begun and queued, and the EXEC is next.
  bool awaits_exec() const;
  bool clogged() const { return replies().size() >= limits::unread_reply_bytes; }

  /// Each with the version since which it had not changed, or nothing if its WATCH failed.
  std::map<std::string, std::optional<partition::Version>, std::less<>> watches;
  std::function<void()> notify;
  /// The keyspace has it in hand.
  bool engaged = false;
  /// Its conversation is gone.
  bool abandoned = false;
  /// It was set aside until its replies were taken, which is not to count against a deadline.
  bool paused = false;
  /// When the nodes last served one of its orders.
  Instant served_at{};
  /// How many of its orders on CRDTs may be under way. It narrows when their replies pile up.
  size_t window = widest_window;

 private:
  void finish_first();

  std::deque<Order> orders_;
  size_t held_bytes_ = 0;
  Buffer replies_;
  size_t consumed_ = 0;
  /// Some reply that is not yet taken is more than a preamble.
  bool has_news_ = false;
};

}  // namespace sherd::dealer
