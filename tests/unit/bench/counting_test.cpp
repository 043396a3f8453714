// The histogram, the tally, and what a run concludes from them.
#include <algorithm>
#include <catch2/catch.hpp>

#include "cli/bench/dice.hpp"
#include "cli/bench/run.hpp"

namespace sherd::cli::bench {
namespace {

constexpr Instant start{100s};
constexpr Window window{start, start + 1s, start + 3s, start + 5s, 100ms};

/// 1,000 requests a second through the ramp and the window, of which number N ends `latency(N)` later.
Run steady_run(Duration (*latency)(int), Duration lag = 10us) {
  Run run{{50, 1000, 100}, 1, 0, {window}};
  for (int number = 0; number < 3000; ++number) {
    const Instant due = start + number * 1ms;
    run.tally.offer(due);
    run.tally.send_lag.record(lag);
    run.tally.succeed({due}, due + latency(number));
  }
  return run;
}

TEST_CASE("percentiles are never below the true ones, and within 1% of them") {
  Dice dice(1);
  std::vector<Duration> samples;
  Histogram all;
  std::array<Histogram, 2> halves;
  for (size_t index = 0; index < 10'000; ++index) {
    samples.emplace_back(dice() >> (20 + dice.below(44)));
    all.record(samples.back());
    halves[index % 2].record(samples.back());
  }
  halves[0].merge(halves[1]);
  std::ranges::sort(samples);
  for (size_t rank = 10; rank <= samples.size(); rank += 10) {
    const double percent = static_cast<double>(rank) / 100;
    const Duration truth = samples[rank - 1];
    REQUIRE(all.percentile(percent) >= truth);
    REQUIRE(all.percentile(percent) <= truth + truth / 100);
    REQUIRE(halves[0].percentile(percent) == all.percentile(percent));
  }
  CHECK(halves[0].least() == samples.front());
  CHECK(halves[0].most() == samples.back());
}

TEST_CASE("a histogram's mean and deviation are exact, and it takes any value") {
  Histogram latency;
  CHECK(latency.least() + latency.mean() + latency.deviation() + latency.percentile(50) == 0s);
  for (const int value : {2, 4, 4, 4, 5, 5, 7, 9}) latency.record(value * 1ms);
  CHECK(latency.mean() == 5ms);
  CHECK(latency.deviation() == 2ms);
  latency.record(-1s);
  latency.record(Duration::max());
  CHECK(latency.percentile(0) == 0s);
  CHECK(latency.percentile(100) == Duration::max());
}

TEST_CASE("a request counts if it was due in the window, whenever it ends") {
  Tally tally{window};
  for (const Duration due : {999ms, 1000ms, 2999ms, 2999ms}) tally.offer(start + due);
  tally.succeed({start + 999ms}, start + 1001ms);
  tally.succeed({start + 1000ms, true}, start + 1001ms);
  tally.succeed({start + 2999ms}, start + 4s);
  tally.fail({start + 2999ms}, Failure::uncertain, "first", start + 1h);
  tally.fail({start}, Failure::noquorum, "second", start);
  tally.forgo(start + 2s, 7);
  CHECK(tally.offered == 10);
  CHECK(tally.offered == tally.succeeded() + tally.failed());
  CHECK(tally.failures == std::array<uint64_t, 6>{0, 1, 0, 0, 0, 7});
  CHECK(tally.responses == 2);
  CHECK(tally.reads.most() == 1ms);
  CHECK(tally.writes.least() == 1001ms);
  CHECK(tally.first_error == "first");
  CHECK(tally.doubtful_writes == 1);
  REQUIRE(tally.timeline.size() == 51);
  CHECK(tally.timeline[10].succeeded == 2);
  CHECK(tally.timeline[10].worst_latency == 2ms);
  CHECK(tally.timeline[20].offered == 7);

  Tally sum;
  sum.merge(tally);
  sum.merge(tally);
  CHECK(sum.offered == 20);
  CHECK(sum.succeeded() + sum.failed() == 20);
  CHECK(sum.timeline[10].succeeded == 4);
  CHECK(sum.least_latency == 1ms);
  CHECK(sum.window.end == window.end);
}

TEST_CASE("edges fall on the intervals and on the window") {
  const Window uneven{start, start + 150ms, start + 250ms, start + 1s, 100ms};
  std::vector<Duration> edges;
  for (Instant time = start; time < uneven.end; time = uneven.edge_after(time)) edges.push_back(time - start);
  CHECK(edges == std::vector<Duration>{0ms, 100ms, 150ms, 200ms});
}

TEST_CASE("a far server sustains a load, and one that falls 1% behind does not") {
  const Run far = steady_run([](int) -> Duration { return 500ms; });
  CHECK(far.shortfall() == 0);
  CHECK(far.throughput_per_second() == 1000);
  CHECK(steady_run([](int number) -> Duration { return number * 8us; }).sustained());
  // It answers everything in the drain, which must not hide that it was behind.
  const Run behind = steady_run([](int number) -> Duration { return number * 13us; });
  CHECK(behind.tally.succeeded() == behind.tally.offered);
  CHECK_FALSE(behind.sustained());
  CHECK(behind.generator_limit() == GeneratorLimit::none);
}

TEST_CASE("a window is too short for latency that varies, not for latency that is high") {
  CHECK_FALSE(steady_run([](int number) -> Duration { return 500ms + number % 10 * 1ms; }).window_too_short());
  CHECK(steady_run([](int number) -> Duration { return number % 10 * 3ms; }).window_too_short());
}

TEST_CASE("errors are no responses, even if late replies from the ramp fill their place") {
  Run run{{50, 1000, 100}, 1, 0, {window}};
  run.tally.offer(start + 2s);
  run.tally.fail({start + 2s}, Failure::noquorum, "NOQUORUM", start + 2s);
  run.tally.succeed({start}, start + 2s);
  CHECK(run.shortfall() == 1);
}

TEST_CASE("an outage shows as the longest silence") {
  CHECK(steady_run([](int) -> Duration { return 1ms; }).longest_silence() == 0s);
  const auto stall = [](int number) -> Duration {
    return number >= 1500 && number < 2200 ? (2200 - number) * 1ms : 0ms;
  };
  CHECK(steady_run(stall).longest_silence() == 700ms);
  CHECK(Run{{}, 1, 0, {window}}.longest_silence() == 2s);
}

TEST_CASE("an open loop's generator is the limit when it is late, not when it is busy") {
  const auto slow = [](int) -> Duration { return 8ms; };
  Run run = steady_run(slow);
  run.effort = {1, 1, 0};
  CHECK(run.generator_limit() == GeneratorLimit::none);
  CHECK(steady_run(slow, 2ms).generator_limit() == GeneratorLimit::none);
  run = steady_run(slow, 6ms);
  CHECK(run.generator_limit() == GeneratorLimit::contention);
  run.effort.cpu = 0.95;
  CHECK(run.generator_limit() == GeneratorLimit::cpu);

  run = steady_run([](int number) -> Duration { return 20ms + number * 100us; });
  run.effort.held_back = 1;
  CHECK(run.generator_limit() == GeneratorLimit::none);
  run.load.pipeline = 10;
  CHECK(run.generator_limit() == GeneratorLimit::pipeline);
}

TEST_CASE("a closed loop's generator is the limit when it hardly ever waits") {
  const auto limit = [](unsigned connections, Effort effort) {
    return Run{{50, std::nullopt, 1}, connections, 0, {window}, effort}.generator_limit();
  };
  CHECK(limit(10, {0.4, 0.5}) == GeneratorLimit::none);
  CHECK(limit(10, {0.4, 0.95}) == GeneratorLimit::contention);
  CHECK(limit(10, {0.95, 0.95}) == GeneratorLimit::cpu);
  CHECK(limit(1, {0.95, 0.95}) == GeneratorLimit::none);
}

}  // namespace
}  // namespace sherd::cli::bench
