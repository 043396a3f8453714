// Runs a request's commands against a draft, as many of them as keep the replies and the change to a modest size.
// A command takes effect whole or not at all.
#pragma once

#include "sidecar/commands/call.hpp"
#include "sidecar/messages.hpp"

namespace sherd::sidecar {

/// No command starts once the replies, or the request's part of the change, have passed this.
inline constexpr size_t outcome_bytes = 1 * MiB;
/// A logged request stops before a read of values that would take its replies past this, since they go in the log.
inline constexpr size_t logged_read_bytes = 64 * KiB;

struct Execution {
  /// None if the request is not logged and its first command waits for extents.
  std::optional<Answer> answer;
  /// For blocking commands that found nothing.
  std::vector<std::string> awaited;
};

/// Runs at least one command, unless the first one's reply needs more room or waits for extents.
Execution execute(const Request& request, Draft& draft, Occasion& occasion);

}  // namespace sherd::sidecar
