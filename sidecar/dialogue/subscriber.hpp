// A client's subscriptions. The leader keeps them too, and names the recipients of each message.
//
// A change is confirmed when its mark comes, which travels with the messages. So the client gets exactly the messages
// that were published between its confirmations, however far this node's view of the log lags.
#pragma once

#include <set>

#include "sidecar/commands/table.hpp"
#include "sidecar/dialogue/commons.hpp"
#include "sidecar/reply_queue.hpp"

namespace sherd::sidecar {

class Subscriber {
 public:
  Subscriber(Commons& commons, const Client& client, ReplyQueue& output);
  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;
  ~Subscriber();

  bool subscribed() const { return bytes_ != 0; }
  /// Of channels, patterns and shard channels.
  std::array<size_t, 3> counts() const { return {names_[0].size(), names_[1].size(), names_[2].size()}; }
  size_t memory_bytes() const { return bytes_; }

  /// Any of the six commands that subscribe and unsubscribe. Nothing if it has replied.
  std::optional<Solo> change(const Command& command, Arguments arguments);
  /// A node that is far behind confirms at `patience` without the mark.
  void on_answer(Instant patience);
  /// Whether the client is still owed a reply.
  bool on_failure() { return std::exchange(pending_, std::nullopt).has_value(); }
  bool awaits_mark() const { return pending_ && pending_->confirm_at != never; }
  Instant deadline() const { return pending_ ? pending_->confirm_at : never; }
  void poll(Instant now);

  void on_notice(const Notice& notice);

 private:
  enum Kind : uint8_t { channels, patterns, shard_channels };

  struct Change {
    std::string_view verb;
    Kind kind = channels;
    bool adds = false;
    std::vector<std::string> names;
    uint64_t tag = 0;
    Instant confirm_at = never;
  };

  void confirm(const Change& change);
  resp::ReplyWriter reply() { return {output_.back(), client_.version}; }

  Commons& commons_;
  const Client& client_;
  ReplyQueue& output_;
  uint64_t holder_;
  /// The leader may know of it.
  bool has_asked_ = false;
  std::array<std::set<std::string, std::less<>>, 3> names_;
  size_t bytes_ = 0;
  std::optional<Change> pending_;
};

}  // namespace sherd::sidecar
