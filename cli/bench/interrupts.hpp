// Turns Ctrl-C into a request that any thread can see, so that a benchmark gets to remove its keys before it ends.
#pragma once

namespace sherd::cli::bench {

enum class Urgency : int {
  none,
  /// SIGINT, SIGTERM or SIGHUP: stop sending, clean up and report.
  stop,
  /// SIGINT again, a second or more later: wait for nothing.
  abandon,
};

/// For the rest of the process. It also ignores SIGPIPE.
void catch_interrupts();
Urgency urgency();

}  // namespace sherd::cli::bench
