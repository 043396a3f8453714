// Joins the drafts of many jobs into few dealings. A batch closes when the courier has room, never on a timer.
#pragma once

#include "client/dealer/courier.hpp"

namespace sherd::dealer {

/// To destroy one before it is dealt is to take it back.
struct Submission {
  Draft draft;
  Courier::Settle settle;
  bool dealt = false;
};

class WriteQueue {
 public:
  explicit WriteQueue(Courier& courier) : courier_(courier) {}

  /// The draft has at least one transaction, and is within the limits of a dealing.
  [[nodiscard]] std::shared_ptr<Submission> submit(Draft draft, Courier::Settle settle);
  bool poll(Instant now);

 private:
  struct Entry {
    std::weak_ptr<Submission> submission;
    size_t steps = 0;
    size_t bytes = 0;
    size_t transactions = 0;
    bool alone = false;
  };

  bool has_room() const;
  Entry pop();
  void deal_batch(Instant now);

  Courier& courier_;
  std::deque<Entry> entries_;
  size_t steps_ = 0;
  size_t bytes_ = 0;
};

}  // namespace sherd::dealer
