#include "node/process.hpp"

#include <malloc.h>
#include <sys/signalfd.h>

#include <csignal>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace sherd {

Descriptor catch_stop_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Descriptor descriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!descriptor) throw Error("cannot watch for signals: {}", describe_errno(errno));
  return descriptor;
}

void keep_batch_memory() {
  mallopt(M_MMAP_THRESHOLD, 4 * MiB);
  mallopt(M_TRIM_THRESHOLD, 32 * MiB);
}

}  // namespace sherd
