#include "cli/bench/plan.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "cli/bench/capacity_search.hpp"

namespace sherd::cli::bench {
namespace {

/// As in the paper.
constexpr unsigned default_connections = 10;
constexpr unsigned default_open_pipeline = 8192;
constexpr size_t default_keys = 10'000;
constexpr size_t default_data_bytes = 64 * MiB;
/// A key, and a server's bookkeeping for it.
constexpr size_t bytes_per_key = 128;

size_t most_runs(const Plan& plan) {
  const size_t each = plan.mode == Mode::capacity ? 1 + CapacitySearch::most_trials : plan.rates.size();
  return plan.sizes.size() * std::max<size_t>(each, 1);
}

void check(const Plan& plan) {
  if (plan.mode == Mode::capacity && plan.rates.size() > 1) {
    throw Error("with --capacity, --rate is the load to start from, so give only one");
  }
  if (plan.threads > plan.connections) {
    throw Error("each of {} threads needs a connection, and there are {}. Raise --connections, or lower --threads",
                plan.threads, plan.connections);
  }
  if (size_t{plan.connections} * plan.pipeline > most_outstanding) {
    throw Error("--connections times --pipeline may be at most {}. Lower one of them", most_outstanding);
  }
  const size_t intervals =
      ((plan.ramp + plan.duration + plan.timeout) / plan.interval + 1) * (most_runs(plan) + plan.threads);
  if (intervals > most_intervals) {
    throw Error("the timelines could take {} intervals, and the limit is {}. Give a longer --interval", intervals,
                most_intervals);
  }
}

}  // namespace

size_t Plan::footprint_bytes() const { return keys * (std::ranges::max(sizes) + bytes_per_key); }

Plan plan_from(const PlanFlags& flags) {
  Plan plan{.sizes = flags.sizes,
            .rates = flags.rates,
            .connections = flags.connections.value_or(default_connections),
            .threads = flags.threads.value_or(1),
            .read_percent = flags.read_percent.value_or(0),
            .fill = flags.fill || flags.read_percent.value_or(0) != 0,
            .seed = flags.seed.value_or(1),
            .ramp = flags.ramp,
            .duration = flags.duration,
            .timeout = flags.timeout,
            .interval = flags.interval};
  if (!flags.rates.empty()) plan.mode = Mode::open;
  if (flags.capacity) plan.mode = Mode::capacity;
  plan.pipeline = flags.pipeline.value_or(
      plan.mode == Mode::closed ? 1 : std::min(default_open_pipeline, most_outstanding / plan.connections));
  const size_t fitting = default_data_bytes / std::max<size_t>(std::ranges::max(plan.sizes), 1);
  plan.keys = flags.keys.value_or(std::clamp<size_t>(fitting, 1, default_keys));
  check(plan);
  return plan;
}

}  // namespace sherd::cli::bench
