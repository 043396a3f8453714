// Joins the drafts of many jobs into few dealings. A batch closes when the courier has room, never on a timer.
#pragma once

#include <list>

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
  /// Whether something that was dealt, and that nobody waits for any more, may yet take effect.
  bool leaves_doubt() const;

 private:
  struct Entry {
    std::weak_ptr<Submission> submission;
    size_t steps = 0;
    size_t bytes = 0;
    size_t transactions = 0;
  };

  bool has_room() const;
  Entry pop();
  void deal_batch(Instant now);
  bool deal_evaluations(Instant now);

  Courier& courier_;
  std::deque<Entry> entries_;
  size_t steps_ = 0;
  size_t bytes_ = 0;
  /// Each is alone in its dealing and holds up the session, so they wait apart, where other writes can pass them.
  std::deque<std::weak_ptr<Submission>> evaluations_;
  size_t evaluating_ = 0;
  /// The parts of each dealing that has no outcome yet.
  std::list<std::vector<Entry>> dealt_;
};

}  // namespace sherd::dealer
