// The CPU time of this thread, which other work on the machine does not add to.
#pragma once

#include <ctime>

namespace sherd {

inline double thread_nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) * 1e9 + static_cast<double>(now.tv_nsec);
}

}  // namespace sherd
