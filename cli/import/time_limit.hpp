// When an import must stop early: at Ctrl-C, or at --timeout.
#pragma once

#include "cli/bench/interrupts.hpp"
#include "cli/outcome.hpp"

namespace sherd::cli::importing {

struct TimeLimit {
  Instant end = never;

  /// Throws if the import must stop.
  void check() const {
    if (bench::urgency() != bench::Urgency::none) throw Error("interrupted");
    if (SystemClock().now() >= end) throw TimedOut("not done within --timeout");
  }
};

/// How long either server may leave a command unanswered.
inline constexpr Duration longest_wait = 30s;
/// How often a wait looks at the limit.
inline constexpr Duration check_interval = 100ms;

}  // namespace sherd::cli::importing
