// Joins the drafts of many jobs into few dealings. A batch closes when the backend has room, never on a timer.
#pragma once

#include <list>

#include "client/dealer/backend.hpp"

namespace sherd::dealer {

/// To destroy one before it is dealt is to take it back.
struct Submission {
  Draft draft;
  Settle settle;
  bool dealt = false;
};

class WriteQueue {
 public:
  WriteQueue(Backend& backend, size_t most_integers) : backend_(backend), most_integers_(most_integers) {}

  /// The draft has at least one transaction, and is within the limits of a dealing.
  [[nodiscard]] std::shared_ptr<Submission> submit(Draft draft, Settle settle);
  bool poll(Instant now);
  /// Whether something that was dealt, and that nobody waits for any more, may yet take effect.
  bool leaves_doubt() const;

 private:
  struct Entry {
    std::weak_ptr<Submission> submission;
    size_t steps = 0;
    size_t bytes = 0;
    size_t transactions = 0;
    size_t integers = 0;
  };

  bool has_room() const;
  Entry pop();
  void deal_batch(Instant now);
  bool deal_evaluations(Instant now);

  Backend& backend_;
  size_t most_integers_;
  std::deque<Entry> entries_;
  size_t steps_ = 0;
  size_t bytes_ = 0;
  size_t integers_ = 0;
  /// Each is alone in its dealing and holds up the session, so they wait apart, where other writes can pass them.
  std::deque<std::weak_ptr<Submission>> evaluations_;
  size_t evaluating_ = 0;
  /// The parts of each dealing that has no outcome yet.
  std::list<std::vector<Entry>> dealt_;
};

}  // namespace sherd::dealer
