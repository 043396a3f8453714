#include "cli/line_rate/stopwatch.hpp"

#include <algorithm>

namespace sherd::line_rate {

uint64_t Stopwatch::cycles_per_lap() {
  constexpr int tries = 32;
  constexpr uint64_t laps = 256;
  // The least, because a try that is interrupted only comes out longer.
  uint64_t least = UINT64_MAX;
  for (int attempt = 0; attempt < tries; ++attempt) {
    Stopwatch watch;
    watch.start();
    for (uint64_t lap = 1; lap < laps; ++lap) watch.lap(Step::harness);
    watch.finish(Step::harness, true);
    least = std::min(least, watch.totals().cycles.back() / laps);
  }
  return least;
}

void Stopwatch::finish(Step step, bool worked, uint64_t at) {
  lap(step, at);
  for (size_t index = 0; worked && index < step_count; ++index) {
    totals_.cycles[index] += turn_.cycles[index];
    totals_.laps[index] += turn_.laps[index];
  }
  turn_ = {};
}

}  // namespace sherd::line_rate
