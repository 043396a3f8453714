// The history checks take short cuts, so they are compared with a search of every order.
#include "tests/simulator/history.hpp"

#include <catch2/catch.hpp>

#include "tests/sim/seeded_randomness.hpp"

namespace sherd::sim {
namespace {

bool some_order_fits(const std::vector<Call>& rest, uint64_t value, bool counter) {
  uint64_t earliest_end = Call::open;
  for (const Call& call : rest) earliest_end = std::min(earliest_end, call.ended);
  if (earliest_end == Call::open) return true;
  for (size_t index = 0; index < rest.size(); ++index) {
    const Call& next = rest[index];
    if (next.began > earliest_end || next.saw.value_or(value) != value) continue;
    std::vector<Call> later = rest;
    later.erase(later.begin() + static_cast<ptrdiff_t>(index));
    if (some_order_fits(later, counter && next.wrote ? value + 1 : next.wrote.value_or(value), counter)) return true;
  }
  return false;
}

std::vector<Call> random_history(SeededRandomness& random, bool counter) {
  std::vector<Call> calls(1 + random.below(6));
  uint64_t written = 0;
  for (Call& call : calls) {
    call.began = 1 + 2 * random.below(10);
    if (random.chance(0.6)) call.wrote = ++written;
    if (call.wrote && random.chance(0.3)) continue;
    call.ended = call.began + 1 + 2 * random.below(8);
    if (counter || !call.wrote || random.chance(0.5)) call.saw = random.below(written + 2);
  }
  return calls;
}

}  // namespace

TEST_CASE("the history checks agree with a search of every order") {
  const bool counter = GENERATE(false, true);
  SeededRandomness random(1);
  constexpr size_t histories = 40'000;
  size_t linearizable = 0;
  for (size_t index = 0; index < histories; ++index) {
    const std::vector<Call> calls = random_history(random, counter);
    const std::string fault = counter ? check_counter(calls) : check_register(calls);
    if (fault.empty() != some_order_fits(calls, 0, counter)) FAIL("history " << index << ": " << fault);
    linearizable += fault.empty() ? 1 : 0;
  }
  CHECK(linearizable > histories / 10);
  CHECK(linearizable < histories * 9 / 10);
}

}  // namespace sherd::sim
