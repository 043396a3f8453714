#include "dataplane/dpdk/link_watch.hpp"

#include <catch2/catch.hpp>

using namespace sherd;

namespace {

/// `states` has a letter for each half second. In the answer U and D are reports, A an announcement, and ! both.
std::string steps_through(std::string_view states) {
  Instant now{1h};
  LinkWatch watch(now);
  std::string trace;
  for (const char state : states) {
    REQUIRE(watch.due(now));
    const LinkWatch::Steps steps = watch.observe(state == 'u', now);
    REQUIRE_FALSE(watch.due(now + LinkWatch::look_every / 2));
    const char report = state == 'u' ? 'U' : 'D';
    trace += steps.report ? (steps.announce ? '!' : report) : (steps.announce ? 'A' : '.');
    now += 500ms;
  }
  return trace;
}

}  // namespace

TEST_CASE("link watch: each return is reported once and announced three times") {
  CHECK(steps_through("uuuuuuuuddduuuuuuuu") == "!.A.A...D..!.A.A...");
  CHECK(steps_through("ududdddu") == "!D!D...!");
}

TEST_CASE("link watch: a link that is slow to come is no fault, but one that never does is") {
  CHECK(steps_through("dddduu") == "....!.");
  CHECK(steps_through("dddddddddddddu") == "..........D..!");
}
