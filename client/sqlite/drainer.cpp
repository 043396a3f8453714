#include "client/sqlite/drainer.hpp"

#include <csignal>

namespace sherd::sqlite {
namespace {

/// Commits need not wake it, and those of one interval share an append.
constexpr Duration idle_interval = 20ms;
constexpr Duration retry_interval = 200ms;
constexpr Duration report_interval = 60s;

}  // namespace

Drainer::Drainer(Replica& replica) : replica_(replica) {
  // The program's signals are not for this thread.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto restore = [](const sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> restorer(&before);
  thread_ = std::thread([this] { run(); });
}

Drainer::~Drainer() {
  finishing_ = true;
  thread_.join();
}

void Drainer::run() {
  std::optional<Instant> reported;
  // Other processes may go on committing.
  for (uint64_t goal = UINT64_MAX;;) {
    if (finishing_ && goal == UINT64_MAX) goal = replica_.ledger->outbox_tail;
    if (replica_.outbox.empty() && std::exchange(reported, std::nullopt))
      warn(fmt::format("the cluster has caught up with {}", replica_.settings.name));
    if (replica_.ledger.link().outbox_head >= goal) return;
    if (replica_.outbox.empty()) {
      std::this_thread::sleep_for(idle_interval);
      continue;
    }
    try {
      replica_.drain_some();
    } catch (const std::exception& error) {
      const Instant now = SystemClock().now();
      const bool last = finishing_ || replica_.ledger->halted;
      if (last || !reported || now - *reported >= report_interval) {
        report(error.what());
        reported = now;
      }
      if (last) return;
      std::this_thread::sleep_for(retry_interval);
    }
  }
}

void Drainer::report(std::string_view cause) const {
  const Lag lag = lag_of(replica_.ledger);
  warn(fmt::format("the cluster is {} commits, {} bytes and {} s behind {}: {}", lag.commits, lag.bytes,
                   lag.age_ms / 1000, replica_.settings.database.string(), cause));
}

}  // namespace sherd::sqlite
