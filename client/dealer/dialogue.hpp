// One conversation's front. All that needs no node is settled as a command comes in: the password, the protocol
// version, limits, and the queue between MULTI and EXEC. Each command becomes one order, so replies keep their places.
#pragma once

#include "client/dealer/agenda.hpp"
#include "client/dealer/dealer.hpp"
#include "client/dealer/local_call.hpp"
#include "client/dealer/vocabulary.hpp"

namespace sherd::dealer {

class Dialogue final : public Conversation {
 public:
  /// Tells whoever carries out the orders that there may be more to do.
  using Attend = std::function<void(const std::shared_ptr<Agenda>&)>;

  Dialogue(uint64_t id, const Settings& settings, Describe describe, Attend attend);
  ~Dialogue() override;

  void submit(Arguments arguments, Instant now) override;
  bool full() const override;
  size_t unanswered() const override { return agenda_->size(); }
  std::string_view replies() const override { return agenda_->replies(); }
  bool replies_can_wait() const override { return agenda_->awaits_exec(); }
  void consume(size_t bytes) override;
  void on_reply(std::function<void()> notify) override { agenda_->notify = std::move(notify); }
  bool authenticated() const override { return caller_.authenticated; }
  bool over() const override { return quitting_ && agenda_->size() == 0; }

 private:
  /// These throw Objection.
  Order interpret(Arguments arguments);
  const Entry& admit(Arguments arguments);
  Command prepare(const Entry& entry, Arguments arguments);
  void check_limits(const Order& order) const;
  Order watch(Command command);
  Order enqueue(Command command);

  Order execute();
  Order single(Command command) const;
  Order preamble(std::string_view reply) const;
  /// Also ends any transaction.
  Order ending_watches(Order order);

  const Settings& settings_;
  Describe describe_;
  Attend attend_;
  std::shared_ptr<Agenda> agenda_ = std::make_shared<Agenda>();
  Caller caller_;
  std::optional<Order> transaction_;
  /// One of its commands was refused.
  bool spoiled_ = false;
  /// An EXEC may be on its way already, and must not run unguarded.
  bool watch_refused_ = false;
  size_t watched_keys_ = 0;
  size_t watched_bytes_ = 0;
  bool quitting_ = false;
};

}  // namespace sherd::dealer
