// One command that the application has asked for, from then until it lets go of the result.
#pragma once

#include <atomic>

#include "client/command_kinds.hpp"
#include "client/connection.hpp"

namespace sherd::client {

struct Call {
  Call(Kind known_kind, std::initializer_list<std::string_view> first_words);

  /// Throws a Problem if the command would pass a node's limits. The node would close the connection for it.
  void add(std::string_view word);
  bool pending() const { return status == SHERD_PENDING; }

  Words words;
  Kind kind;
  /// Of an unknown kind: its first two words, to look it up by.
  std::string name;
  std::string subcommand;

  /// Its place among the client's calls.
  uint64_t number = 0;
  Instant deadline = never;
  /// A write's place in the session, or 0 while it has none.
  uint64_t sequence = 0;
  /// The times it was sent, less those that were refused for certain. While any is left, it may have run.
  unsigned open_attempts = 0;

  /// Once this is not pending, the reply and the problem never change, and are read without a lock.
  std::atomic<sherd_status> status = SHERD_PENDING;
  Reply reply;
  std::string problem;

  sherd_callback callback = nullptr;
  sherd_call* handle = nullptr;
  void* context = nullptr;
};

}  // namespace sherd::client
