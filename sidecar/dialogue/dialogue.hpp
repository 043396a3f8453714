// The part of a connection's state that spans commands: a transaction, subscriptions, or a blocked command.
//
// It is offered a command only once all before it are answered. It replies, or gives a command that goes to the leader
// alone, and it is told what became of that before it is offered another.
#pragma once

#include "sidecar/dialogue/subscriber.hpp"
#include "sidecar/dialogue/transaction.hpp"
#include "sidecar/dialogue/waiter.hpp"

namespace sherd::sidecar {

class Dialogue {
 public:
  Dialogue(Commons& commons, Client& client, const SidecarSettings& settings, const Reporter& report,
           ReplyQueue& output)
      : commons_(commons),
        client_(client),
        settings_(settings),
        report_(report),
        output_(output),
        transaction_(commons, client) {}

  /// `command` is null if it was refused.
  bool intercepts(const Command* command) const {
    constexpr unsigned own = Command::dialogue | Command::blocking;
    return transaction_.open() || (command != nullptr && ((command->flags & own) != 0 || only_listens()));
  }
  /// Nothing if it has replied.
  std::optional<Solo> take(const Command* command, std::string_view error, Arguments arguments, Instant now);
  void on_answer(const Bytes& replies, Instant now);
  /// Whether the client is to be given the error.
  bool on_failure();

  /// The last command is still to be answered, although nothing is on its way to the leader.
  bool waits() const { return blocked() || (subscriber_ && subscriber_->awaits_mark()); }
  bool blocked() const { return waiter_ && waiter_->asleep(); }
  /// Ends the wait, or asks again, if the time for that has come.
  std::optional<Solo> resume(Instant now);
  Instant deadline() const;
  /// See Clientele::unblock.
  bool unblock(std::string_view error);

  void on_notice(const Notice& notice) { subscriber_->on_notice(notice); }
  /// The leader has dropped all that it held for this node.
  void on_session_lost() { transaction_.doubt_watches(); }
  bool subscribed() const { return subscriber_ && subscriber_->subscribed(); }
  std::array<size_t, 3> subscriptions() const { return subscriber_ ? subscriber_->counts() : std::array<size_t, 3>{}; }
  std::optional<size_t> queued() const { return transaction_.queued(); }
  size_t memory_bytes() const;

 private:
  enum class Asked { watch, exec, subscription, pop };

  bool only_listens() const { return client_.version == resp::Version::resp2 && subscribed(); }
  void refuse(std::string_view error, Arguments arguments);
  void answer_listener(const Command& command, Arguments arguments);
  std::optional<Solo> take_within_transaction(const Command& command, Arguments arguments);
  std::optional<Solo> block(const Command& command, Arguments arguments, Instant now);
  void run_here(const Command& command, Arguments arguments, resp::ReplyWriter& writer);
  void reset();
  resp::ReplyWriter reply() { return {output_.back(), client_.version}; }

  Commons& commons_;
  Client& client_;
  const SidecarSettings& settings_;
  const Reporter& report_;
  ReplyQueue& output_;
  Asked asked_ = Asked::watch;
  Transaction transaction_;
  std::unique_ptr<Subscriber> subscriber_;
  std::unique_ptr<Waiter> waiter_;
};

}  // namespace sherd::sidecar
