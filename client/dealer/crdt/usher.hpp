// Takes over a conversation for as long as its next orders are on CRDTs. It begins them in order, many at a time, and
// gives their replies in that order. Nothing is begun behind a task that spends rights, since that may start again.
#pragma once

#include <list>

#include "client/dealer/agenda.hpp"
#include "client/dealer/backend.hpp"
#include "client/dealer/crdt/performer.hpp"

namespace sherd::dealer {

/// A conversation while the usher has it.
struct Talk {
  std::shared_ptr<Agenda> agenda;
  uint64_t number = 0;
  std::list<Talk>::iterator place;
  /// One for each of the agenda's first orders.
  std::deque<std::shared_ptr<Task>> tasks;
  /// Those that are open, and read a counter.
  size_t sums = 0;
  /// Of its tasks that are finished.
  size_t reply_bytes = 0;
  /// It is in one of the usher's two lists.
  bool is_ready = false;
  bool is_stalled = false;
};

class Usher final : public Stage {
 public:
  /// Gets an agenda that is no longer engaged.
  using HandBack = std::function<void(const std::shared_ptr<Agenda>&)>;

  Usher(ControlNetwork& network, Randomness& randomness, const Settings& settings, const Backend& backend,
        std::unique_ptr<Ciphers> ciphers, HandBack hand_back);

  /// It is engaged, and its first order is on a CRDT.
  void take_over(std::shared_ptr<Agenda> agenda);
  bool poll(Instant now) override;
  Instant deadline() const override;

  /// What keeps some CRDT command from being served. Empty if nothing does.
  std::string obstacle() const { return obstacle_to(crdt::Verb::count); }
  std::string misnaming() const { return line_.misnaming(); }
  /// Lines for INFO.
  std::string describe() const;

 private:
  void mark_ready(Talk& talk);
  void note_finished(Talk& talk, const Task& task);
  void route(const std::shared_ptr<Task>& task, crdt::Verb verb, const crdt::Answer* answer);
  void put_off(Talk& talk, Task& task);
  void wake_stalled();
  void advance(Talk& talk);
  void deliver(Talk& talk);
  bool fail_first(Talk& talk);
  /// False if it must wait for the line, a key or a blinder.
  bool begin_tasks(Talk& talk);
  void release(Talk& talk);
  Instant due(const Talk& talk) const;
  std::string why_overdue(const Task& task) const;
  std::string obstacle_to(crdt::Verb verb) const;

  const Settings& settings_;
  const Backend& backend_;
  std::unique_ptr<Ciphers> ciphers_;
  ReplicaLine line_;
  Performer performer_;
  HandBack hand_back_;
  Instant now_{};
  Instant answered_at_{};
  Instant expire_at_ = never;
  uint64_t talks_begun_ = 0;
  std::list<Talk> talks_;
  std::vector<Talk*> ready_;
  /// Those that wait for the line, a key or a blinder, the one that has waited longest first.
  std::deque<Talk*> stalled_;
};

}  // namespace sherd::dealer
