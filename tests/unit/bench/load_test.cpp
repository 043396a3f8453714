// The plan, the schedule of arrivals, and the search for capacity.
#include <catch2/catch.hpp>
#include <cmath>

#include "cli/bench/arrivals.hpp"
#include "cli/bench/capacity_search.hpp"
#include "cli/bench/plan.hpp"

namespace sherd::cli::bench {
namespace {

using Catch::Contains;

double step_to(Arrivals& arrivals, Duration time) {
  double count = 0;
  for (; arrivals.next() < time; arrivals.advance()) ++count;
  return count;
}

/// Within four standard deviations.
Approx poisson(double mean) { return Approx(mean).margin(4 * std::sqrt(mean)); }

std::vector<uint32_t> follow(CapacitySearch& search, std::initializer_list<double> shortfalls) {
  std::vector<uint32_t> rates;
  for (const double shortfall : shortfalls) {
    rates.push_back(search.next().value());
    search.record(shortfall);
  }
  return rates;
}

TEST_CASE("the gaps between arrivals are exponential") {
  Arrivals arrivals(1000, 0s, 1);
  constexpr int count = 100'000;
  std::array<double, 4> longer{};
  for (int index = 0; index < count; ++index) {
    const Duration before = arrivals.next();
    arrivals.advance();
    for (size_t means = 0; means < longer.size(); ++means) longer[means] += arrivals.next() - before >= means * 1ms;
  }
  CHECK(longer[0] == count);
  for (const int means : {1, 2, 3}) CHECK(longer[means] == poisson(count * std::exp(-means)));
}

TEST_CASE("the rate climbs evenly and then holds, whether arrivals are taken or skipped") {
  Arrivals taken(40'000, 2s, 2);
  Arrivals skipped(40'000, 2s, 3);
  Duration time{};
  for (const double expected : {10'000, 30'000, 40'000, 40'000}) {
    time += 1s;
    CHECK(step_to(taken, time) == poisson(expected));
    CHECK(static_cast<double>(skipped.skip_to(time)) == poisson(expected));
    CHECK(skipped.next() >= time);
    CHECK(skipped.skip_to(time) == 0);
  }
  CHECK(static_cast<double>(Arrivals(highest_rate, 0s, 4).skip_to(24h)) == poisson(highest_rate * 86'400.0));
}

TEST_CASE("a seed repeats its schedule") {
  CHECK(Arrivals(10, 1s, 5).next() == Arrivals(10, 1s, 5).next());
  CHECK(Arrivals(10, 1s, 5).next() != Arrivals(10, 1s, 6).next());
}

TEST_CASE("the search closes in on a server's capacity from either side") {
  const double capacity = GENERATE(3.0, 977.0, 57'700.0, 750'000.0, 9e7);
  CapacitySearch search(capacity * GENERATE(0.001, 0.25, 1.0, 500.0));
  while (search.next()) search.record(std::max(0.0, 1 - capacity / *search.next()));
  REQUIRE(search.converged());
  CHECK(*search.highest_sustained() * 0.99 <= capacity);
  CHECK(*search.lowest_unsustained() * 0.99 > capacity);
  CHECK(*search.highest_sustained() >= capacity * 0.97);
}

TEST_CASE("a load that falls only a little behind is tried again, once") {
  CapacitySearch search(1000);
  CHECK(follow(search, {0.02, 0.01, 0.5, 0.02, 0.02, 0}) == std::vector<uint32_t>{1000, 1000, 2000, 1500, 1500, 1250});
  CHECK(search.highest_sustained() == 1250U);
  CHECK(search.lowest_unsustained() == 1500U);
  CHECK_FALSE(search.converged());
}

TEST_CASE("the search ends on a server that takes nothing, everything, or always a little too little") {
  const double shortfall = GENERATE(1.0, 0.0, 0.05);
  CapacitySearch search(1e6);
  unsigned trials = 0;
  for (; search.next() && trials < 100; ++trials) search.record(shortfall);
  CHECK(trials <= CapacitySearch::most_trials);
  CHECK_FALSE(search.converged());
  CHECK(search.highest_sustained() == (shortfall == 0 ? std::optional(highest_rate) : std::nullopt));
}

TEST_CASE("a plan's defaults follow from its mode and sizes") {
  CHECK(plan_from({}).pipeline == 1);
  CHECK(plan_from({}).keys == 10'000);
  CHECK(plan_from({.sizes = {50, 1 * MiB}}).keys == 64);
  CHECK(plan_from({.sizes = {64 * MiB}}).keys == 1);
  CHECK(plan_from({.rates = {5}}).mode == Mode::open);
  CHECK(plan_from({.rates = {5}, .capacity = true}).mode == Mode::capacity);
  CHECK(plan_from({.rates = {5}, .connections = 1000}).pipeline == 4000);
  CHECK_NOTHROW(plan_from({.sizes = std::vector<size_t>(most_sizes, 1), .capacity = true, .duration = 30s}));
}

TEST_CASE("a plan that cannot work, or has no bound on its memory, is refused") {
  CHECK_THROWS_WITH(plan_from({.rates = {1, 2}, .capacity = true}), Contains("only one"));
  CHECK_THROWS_WITH(plan_from({.connections = 1, .threads = 2}), Contains("Raise --connections"));
  CHECK_THROWS_WITH(plan_from({.connections = 1000, .pipeline = 4001}), Contains("at most 4000000"));
  CHECK_THROWS_WITH(plan_from({.duration = 24h, .interval = 1ms}), Contains("longer --interval"));
}

}  // namespace
}  // namespace sherd::cli::bench
