#include "cli/line_rate/tally.hpp"

#include <fstream>

namespace sherd::line_rate {
namespace {

/// Zero on a kernel that does not keep it.
uint64_t time_in_run_queue() {
  uint64_t running = 0;
  uint64_t waiting = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running >> waiting;
  return waiting;
}

Traffic operator-(const Traffic& later, const Traffic& earlier) {
  return {later.packets - earlier.packets, later.bytes - earlier.bytes, later.fragments - earlier.fragments};
}

}  // namespace

Tally Tally::take(const Stopwatch& watch, uint64_t cycles_per_lap, const PortCounts& port) {
  const Stopwatch::Totals& totals = watch.totals();
  return {.clock_nanoseconds = static_cast<uint64_t>(SystemClock().now().time_since_epoch().count()),
          .clock_cycles = read_cycles(),
          .displaced_nanoseconds = time_in_run_queue(),
          .cycles = {totals.cycles.begin(), totals.cycles.end()},
          .laps = {totals.laps.begin(), totals.laps.end()},
          .cycles_per_lap = cycles_per_lap,
          .port = port};
}

Tally Tally::since(const Tally& earlier) const {
  Tally between{.clock_nanoseconds = clock_nanoseconds - earlier.clock_nanoseconds,
                .clock_cycles = clock_cycles - earlier.clock_cycles,
                .displaced_nanoseconds = displaced_nanoseconds - earlier.displaced_nanoseconds,
                .cycles_per_lap = cycles_per_lap,
                .worker_cycles = worker_cycles - earlier.worker_cycles,
                .port = {port.sent - earlier.port.sent, port.received - earlier.port.received,
                         port.repeats - earlier.port.repeats, port.strays - earlier.port.strays}};
  for (size_t step = 0; step < step_count; ++step) {
    between.cycles[step] = cycles[step] - earlier.cycles[step];
    between.laps[step] = laps[step] - earlier.laps[step];
  }
  return between;
}

}  // namespace sherd::line_rate
