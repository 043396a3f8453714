// Runs a request's commands against a draft, as many of them as keep the replies and the change to a modest size.
#pragma once

#include "sidecar/messages.hpp"
#include "sidecar/state/draft.hpp"

namespace sherd::sidecar {

/// No command starts once the replies, or the request's part of the change, have passed this.
inline constexpr size_t outcome_bytes = 1 * MiB;
/// A logged request stops before a read of values that would take its replies past this, since they go in the log.
inline constexpr size_t logged_read_bytes = 64 * KiB;

/// Runs at least one command, unless the first one's reply needs more room. A `max_memory` of zero is no cap.
Answer execute(const Request& request, Draft& draft, size_t max_memory);

}  // namespace sherd::sidecar
