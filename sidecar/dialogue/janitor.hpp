// Has the leader drop the watches and subscriptions that no connection wants any more. No client waits for it, and it
// tries until it succeeds. What a process leaves when it ends goes when its node next registers.
#pragma once

#include "sidecar/requester.hpp"

namespace sherd::sidecar {

class Janitor {
 public:
  /// No connection has this id.
  static constexpr uint64_t connection = 0;

  explicit Janitor(Requester& requester) : requester_(requester) {}

  void forget(uint64_t holder) { holders_.push_back(holder); }
  bool poll(Instant now);
  void complete(const std::variant<Answer, Failure>& result, Instant now);
  Instant deadline() const { return holders_.empty() || sent_ != 0 ? never : retry_at_; }

 private:
  Requester& requester_;
  std::deque<uint64_t> holders_;
  /// From the front.
  size_t sent_ = 0;
  Instant retry_at_;
};

}  // namespace sherd::sidecar
