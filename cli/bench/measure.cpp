#include "cli/bench/measure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "cli/bench/capacity_search.hpp"
#include "cli/bench/chores.hpp"
#include "cli/bench/figures.hpp"
#include "cli/bench/generator.hpp"
#include "cli/bench/interrupts.hpp"
#include "cli/console.hpp"

namespace sherd::cli::bench {
namespace {

/// A search starts from this share of what a closed loop reached, so that its curve has a lightly loaded end.
constexpr double first_share = 0.25;
constexpr size_t deepest_probe = 64;
constexpr size_t probe_bytes = 1 * MiB;

std::string phase_at(const Window& window, Instant now) {
  if (urgency() != Urgency::none) return "stopping";
  if (now < window.begin) return "ramp";
  if (now >= window.end) return "drain";
  return fmt::format("{:.1f} of {:g} s", seconds_of(now - window.begin), seconds_of(window.end - window.begin));
}

/// The runs at one size.
class Sweep {
 public:
  Sweep(Report& report, const Workload& workload, const Progress& progress)
      : report_(report), plan_(report.plan), workload_(workload), progress_(progress) {}

  void carry_out() {
    if (plan_.mode == Mode::capacity) return search();
    if (plan_.mode == Mode::closed) run(std::nullopt, plan_.pipeline);
    for (const uint32_t rate : plan_.rates) run(rate, plan_.pipeline);
  }

 private:
  void search() {
    if (plan_.rates.empty()) {
      const size_t depth = std::clamp<size_t>(probe_bytes / workload_.value_bytes(), 1, deepest_probe);
      if (!run(std::nullopt, std::min<size_t>(depth, plan_.pipeline))) return;
    }
    CapacitySearch search(plan_.rates.empty() ? report_.runs.back().throughput_per_second() * first_share
                                              : plan_.rates.front());
    Capacity& capacity = report_.capacities.emplace_back(Capacity{workload_.value_bytes()});
    while (const std::optional<uint32_t> rate = search.next()) {
      if (!run(rate, plan_.pipeline)) return;
      const Run& last = report_.runs.back();
      // A load so light that nothing was due shows nothing, and nor would a lighter one.
      if (last.tally.offered == 0) return;
      search.record(last.shortfall());
      if (last.sustained() && !capacity.sustained) capacity.window_too_short = last.window_too_short();
      if (search.highest_sustained() == rate) capacity.sustained = report_.runs.size() - 1;
      if (search.lowest_unsustained() == rate) capacity.unsustained = report_.runs.size() - 1;
      capacity.converged = search.converged();
    }
  }

  /// False if it was interrupted.
  bool run(std::optional<uint32_t> rate, unsigned pipeline) {
    Run run{{workload_.value_bytes(), rate, pipeline}, plan_.connections};
    std::deque<Generator> generators;
    for (unsigned thread = 0; thread < plan_.threads; ++thread) {
      generators.emplace_back(plan_, run.load, workload_, report_.target.endpoints, thread).connect();
    }
    if (urgency() != Urgency::none) return false;

    const std::string title = fmt::format("Run {}: {}", report_.runs.size() + 1, title_of(run));
    const Instant start = clock_.now();
    run.start_unix = seconds_of(std::chrono::system_clock::now().time_since_epoch());
    const Instant end = start + plan_.ramp + plan_.duration;
    const Window window{start, start + plan_.ramp, end, end + plan_.timeout, plan_.interval};
    drive(generators, window, title);

    for (const Generator& generator : generators) {
      run.tally.merge(generator.tally());
      run.effort = {std::max(run.effort.cpu, generator.effort().cpu),
                    std::max(run.effort.busy, generator.effort().busy),
                    std::max(run.effort.held_back, generator.effort().held_back)};
    }
    run.cut_short = run.tally.window.end < end;
    progress_.note(fmt::format("{}: done, {} replies/s, {}", title, show_count(run.throughput_per_second()),
                               count_of(run.tally.failed(), "error")));
    report_.runs.push_back(std::move(run));
    return urgency() == Urgency::none;
  }

  /// This thread only watches, so that a slow terminal cannot hold up the load.
  void drive(std::deque<Generator>& generators, const Window& window, const std::string& title) const {
    std::vector<std::future<void>> threads;
    threads.reserve(generators.size());
    for (Generator& generator : generators) {
      threads.push_back(std::async(std::launch::async, &Generator::run, &generator, window));
    }
    Instant before = window.start;
    uint64_t succeeded_before = 0;
    for (std::future<void>& thread : threads) {
      while (thread.wait_until(before + progress_.period()) != std::future_status::ready) {
        uint64_t succeeded = 0;
        uint64_t failed = 0;
        for (const Generator& generator : generators) {
          succeeded += generator.succeeded_so_far();
          failed += generator.failed_so_far();
        }
        const Instant now = clock_.now();
        const double rate = static_cast<double>(succeeded - succeeded_before) / seconds_of(now - before);
        progress_.update(fmt::format("{}: {}, {} replies/s, {}", title, phase_at(window, now), show_count(rate),
                                     count_of(failed, "error")));
        before = now;
        succeeded_before = succeeded;
      }
      thread.get();
    }
  }

  Report& report_;
  const Plan& plan_;
  const Workload& workload_;
  const Progress& progress_;
  SystemClock clock_;
};

}  // namespace

void measure(Report& report, const Keys& keys, const Progress& progress) {
  const Plan& plan = report.plan;
  for (const size_t size : plan.sizes) {
    if (urgency() != Urgency::none) return;
    const Workload workload(keys, size, plan.seed);
    if (plan.fill) {
      progress.update(fmt::format("Filling {} keys", show_count(keys.count())));
      fill_keys(report.target.endpoints, workload, plan.timeout);
    }
    Sweep(report, workload, progress).carry_out();
  }
}

}  // namespace sherd::cli::bench
