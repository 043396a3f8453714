// For start-up only. The kernel tears an io_uring down after its process is gone, so for a moment after kill -9 the
// dead node's ports stay bound and its locks held. A restart waits that out before it reports them busy.
#pragma once

#include <cerrno>
#include <thread>

#include "base/clock.hpp"

namespace sherd {

/// Repeats `attempt`, a system call that returns 0 on success, while it fails with `busy`. Returns 0 or the errno.
template <typename Attempt>
int retry_while_busy(int busy, Attempt attempt) {
  constexpr Duration patience = 2s;
  constexpr Duration pause = 10ms;
  for (Duration waited = 0s;; waited += pause) {
    if (attempt() == 0) return 0;
    if (const int code = errno; code != busy || waited >= patience) return code;
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace sherd
