#include "cli/bench/run.hpp"

#include <algorithm>

#include "cli/bench/capacity_search.hpp"

namespace sherd::cli::bench {
namespace {

constexpr double saturated = 0.9;
/// Less than this is what waking from a sleep can cost on an idle machine.
constexpr Duration noticeable_lag = 1ms;

double per_second(uint64_t count, Duration length) {
  return length > 0s ? static_cast<double>(count) / seconds_of(length) : 0;
}

GeneratorLimit closed_loop_limit(const Run& run) {
  // A lone request measures latency, and one side always waits for the other.
  if (run.connections * run.load.pipeline == 1) return GeneratorLimit::none;
  if (run.effort.cpu >= saturated) return GeneratorLimit::cpu;
  return run.effort.busy >= saturated ? GeneratorLimit::contention : GeneratorLimit::none;
}

/// Being busy proves nothing here: a generator with time to spare spends it on smaller batches. Being late does.
GeneratorLimit open_loop_limit(const Run& run) {
  const Histogram latency = run.tally.latency();
  const bool out_of_cpu = run.effort.cpu >= saturated;
  const Duration lag = run.tally.send_lag.percentile(99);
  if (lag >= noticeable_lag && 2 * lag >= latency.percentile(99)) {
    return out_of_cpu ? GeneratorLimit::cpu : GeneratorLimit::contention;
  }
  if (run.sustained() || run.effort.held_back == 0) return GeneratorLimit::none;
  // Little's law, at a latency that has no queueing in it.
  const double needed = *run.load.rate * seconds_of(run.tally.least_latency);
  return needed > run.connections * run.load.pipeline ? GeneratorLimit::pipeline : GeneratorLimit::none;
}

}  // namespace

double Run::offered_per_second() const { return per_second(tally.offered, length()); }

double Run::throughput_per_second() const { return per_second(tally.responses, length()); }

double Run::shortfall() const {
  if (tally.offered == 0) return 0;
  // An overloaded server catches up in the drain, and the ramp's late replies can stand in for errors. So both count.
  return 1 - static_cast<double>(std::min(tally.responses, tally.succeeded())) / static_cast<double>(tally.offered);
}

bool Run::sustained() const { return shortfall() <= tolerated_shortfall; }

bool Run::window_too_short() const {
  return seconds_of(tally.latency().percentile(99) - tally.least_latency) > tolerated_shortfall * seconds_of(length());
}

Duration Run::longest_silence() const {
  const Window& window = tally.window;
  Duration longest{};
  Duration current{};
  size_t index = 0;
  for (Instant from = window.start; from + window.interval <= window.end; from += window.interval, ++index) {
    const bool silent = index >= tally.timeline.size() || tally.timeline[index].succeeded == 0;
    current = silent && from >= window.begin ? current + window.interval : Duration{};
    longest = std::max(longest, current);
  }
  return longest;
}

GeneratorLimit Run::generator_limit() const { return load.rate ? open_loop_limit(*this) : closed_loop_limit(*this); }

std::string_view name_of(GeneratorLimit limit) {
  constexpr std::array<std::string_view, 4> names{"", "cpu", "contention", "pipeline"};
  return names.at(static_cast<size_t>(limit));
}

std::string_view advice_for(GeneratorLimit limit) {
  switch (limit) {
    case GeneratorLimit::none:
      break;
    case GeneratorLimit::cpu:
      return "it used all of a core. Give it more --threads, or a faster host";
    case GeneratorLimit::contention:
      return "it was kept waiting for a core. Give it cores or a host of its own";
    case GeneratorLimit::pipeline:
      return "it may not have enough requests outstanding for this load. Raise --pipeline or --connections";
  }
  return "";
}

}  // namespace sherd::cli::bench
