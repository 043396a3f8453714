// One database of the cluster that is copied into. Commands are pipelined up to a bound, and each runs once, in order.
#pragma once

#include <deque>
#include <memory>

#include "cli/import/time_limit.hpp"
#include "client/include/sherd.h"

namespace sherd::cli::importing {

using Arguments = std::vector<std::string_view>;

struct Answer {
  /// Why the command was refused. If this is empty, there is a reply.
  std::string refusal;
  const sherd_reply* reply = nullptr;
};

class Target {
 public:
  using Settings = std::vector<std::pair<std::string, std::string>>;
  using Then = std::function<void(const Answer&)>;

  /// `settings` are libsherd's options.
  Target(Settings settings, uint32_t database, const TimeLimit& limit);

  /// `then` runs within a later `send` or `drain`, and may itself send. Those two throw an Error when it is not just
  /// one command that cannot be done: the cluster is full, or has no quorum, or does not let us in.
  void send(const Arguments& command, Then then);
  void drain();
  /// Of a command whose reply is an integer.
  int64_t ask(const Arguments& command);
  /// Ignores all that is under way, and the time limit. Says whether the keys are gone.
  bool remove_hastily(const Arguments& keys);

 private:
  struct Pending {
    std::unique_ptr<sherd_call, void (*)(sherd_call*)> call;
    size_t bytes;
    Then then;
  };

  void finish_oldest();

  const TimeLimit& limit_;
  std::unique_ptr<sherd_client, void (*)(sherd_client*)> client_;
  std::deque<Pending> pending_;
  size_t pending_bytes_ = 0;
};

}  // namespace sherd::cli::importing
