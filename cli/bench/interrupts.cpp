#include "cli/bench/interrupts.hpp"

#include <atomic>
#include <csignal>

#include "base/clock.hpp"

namespace sherd::cli::bench {
namespace {

/// A wrapper such as timeout(1) delivers one signal twice.
constexpr Duration echo_time = 1s;

std::atomic<Urgency> current{Urgency::none};
std::atomic<Instant> first_time{never};
static_assert(decltype(current)::is_always_lock_free && decltype(first_time)::is_always_lock_free);

void on_signal(int signal) {
  const Instant now = SystemClock().now();
  Instant first = never;
  if (first_time.compare_exchange_strong(first, now)) {
    current = Urgency::stop;
  } else if (signal == SIGINT && now - first >= echo_time) {
    current = Urgency::abandon;
  }
}

}  // namespace

void catch_interrupts() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGINT, on_signal);
  std::signal(SIGTERM, on_signal);
  // As under nohup.
  if (std::signal(SIGHUP, on_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
}

Urgency urgency() { return current.load(std::memory_order_relaxed); }

}  // namespace sherd::cli::bench
