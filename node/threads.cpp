#include "node/threads.hpp"

#include <sched.h>

#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/error.hpp"

namespace sherd {
namespace {

cpu_set_t current_affinity() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) throw Error("cannot list the cores: {}", describe_errno(errno));
  return cores;
}

void pin_to(unsigned core) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(core, &only);
  if (sched_setaffinity(0, sizeof only, &only) != 0) {
    throw Error("cannot run on core {}: {}; choose another in [cores]", core, describe_errno(errno));
  }
}

}  // namespace

EventLoop& Threads::on(std::optional<unsigned> core) {
  if (!core) return main_;
  // An isolated core is not in the inherited affinity, so the only test is to try.
  const cpu_set_t before = current_affinity();
  pin_to(*core);
  sched_setaffinity(0, sizeof before, &before);
  return pinned_.emplace_back(clock_, *core).loop;
}

void Threads::reset() {
  main_.reset();
  for (Pinned& pinned : pinned_) pinned.loop.reset();
}

void Threads::run() {
  std::mutex mutex;
  std::exception_ptr failure;
  const auto guarded = [&](const auto& work) {
    try {
      work();
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (!failure) failure = std::current_exception();
      main_.stop();
    }
  };

  std::vector<std::jthread> threads;
  guarded([&] {
    cpu_set_t spare = current_affinity();
    for (Pinned& pinned : pinned_) {
      CPU_CLR(pinned.core, &spare);
      threads.emplace_back(guarded, [&pinned] {
        pin_to(pinned.core);
        pinned.loop.run();
      });
    }
    if (CPU_COUNT(&spare) != 0) sched_setaffinity(0, sizeof spare, &spare);
    main_.run();
  });
  for (Pinned& pinned : pinned_) pinned.loop.stop();
  threads.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sherd
