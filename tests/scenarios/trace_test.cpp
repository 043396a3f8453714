// Each trace is a history that breaks one tempting shortcut. docs/protocol.md lists them by number.
// dealers(slot) reads the five disks: "11..2" says that A and B hold P1's entry, and E holds P2's.
#include "tests/scenarios/trace.hpp"

#include <catch2/catch.hpp>

#include "tests/scenarios/stored_shares.hpp"

namespace sherd::sim {

TEST_CASE("T1: shares of the top entry count whatever ballot they were accepted in") {
  Trace trace;
  REQUIRE(trace.propose({"SET", "k", "v"}, "ABC").reply() == "OK");
  trace.take_over("P2", "ABCD", {{1, "A"}});
  REQUIRE(trace.dealers(1) == "111..");
  REQUIRE(trace.simulation.host("A").stored_log().entries.back().accepted.node == trace.leader->config.self);

  trace.take_over("P3", "ABDE");
  CHECK(trace.call({"GET", "k"}) == "v");
  CHECK(trace.settle() == "");
  CHECK(trace.dealers(1) == "11111");
}

TEST_CASE("T2: an older entry with t shares loses to the entry at the top ballot") {
  Trace trace;
  trace.propose({"SET", "k", "v"}, "DE");
  trace.take_over("P2", "ABCD", {{1, "ABC"}});
  REQUIRE(trace.dealers(1) == "22211");

  trace.take_over("P3", "ABDE");
  CHECK(trace.call({"GET", "k"}) == "(nil)");
  CHECK(trace.settle() == "");
  CHECK(trace.dealers(1) == "22222");
}

TEST_CASE("T3: a re-proposal keeps the polynomial, so old and new shares combine") {
  Trace trace(GENERATE(SchemePolicy::shamir, SchemePolicy::ssms));
  const std::string value(5000, 'v');
  REQUIRE(trace.propose({"SET", "k", value}, "ABC").reply() == "OK");
  trace.take_over("P2", "ABCD", {{1, "D"}});
  REQUIRE(trace.dealers(1) == "1111.");

  // Now the entry rests on C's share from P1 and D's from P2.
  trace.simulation.host("A").kill();
  trace.take_over("P3", "BCDE");
  CHECK(trace.call({"GET", "k"}) == value);
  trace.simulation.host("A").start();
  CHECK(trace.settle() == "");
}

TEST_CASE("T4: a commit does not bless the share of an entry that lost its slot") {
  Trace trace;
  trace.propose({"SET", "k", "v"}, "E");
  trace.take_over("P2", "ABCD");
  REQUIRE(trace.call({"SET", "k", "w"}) == "OK");
  REQUIRE(trace.dealers(1) == "22221");

  CHECK(trace.settle() == "");
  CHECK(trace.dealers(1) == "22222");
}

TEST_CASE("T5: a slot that voters have committed is not free for a proposer that missed it") {
  Trace trace;
  trace.limit(*trace.leader, "ABC");
  trace.deliver_everything();
  REQUIRE(trace.call({"SET", "k", "v"}) == "OK");
  trace.simulation.run_for(300ms);
  REQUIRE(trace.dealers(1) == "111..");
  REQUIRE(trace.simulation.host("A").stored_log().entries.back().chosen);

  trace.take_over("P2", "ABDE");
  CHECK(trace.call({"GET", "k"}) == "v");
  CHECK(trace.settle() == "");
  CHECK(trace.dealers(1) == "11111");
}

TEST_CASE("T6: a diff that is recovered without the one before it is void") {
  Trace trace;
  trace.propose({"INCR", "n"}, "");
  trace.propose({"INCR", "n"}, "BC");

  trace.take_over("P2", "ABCD");
  CHECK(trace.call({"GET", "n"}) == "(nil)");
  CHECK(trace.settle() == "");
  CHECK(trace.dealers(1) == "22222");
  CHECK(trace.dealers(2) == "11111");
}

TEST_CASE("T7: an entry chosen beyond a hole keeps its slot, is not acknowledged, and is void") {
  Trace trace;
  trace.propose({"INCR", "n"}, "");
  Client& second = trace.propose({"INCR", "n"}, "ACE");
  trace.simulation.run_for(100ms);
  REQUIRE(trace.dealers(2) == "1.1.1");
  CHECK_FALSE(second.reply());

  trace.take_over("P2", "ABCD");
  CHECK(trace.call({"INCRBY", "n", "10"}) == "10");
  trace.take_over("P3", "BCDE");
  CHECK(trace.call({"GET", "n"}) == "10");
  CHECK(trace.settle() == "");
  CHECK(trace.dealers(2) == "11111");
}

TEST_CASE("T8: slots recovered from two leaders do not make one history") {
  Trace trace;
  trace.propose({"INCR", "n"}, "DE");
  trace.propose({"INCR", "n"}, "DE");
  trace.take_over("P2", "ABCE", {{1, "AC"}});
  REQUIRE(trace.dealers(1) == "2.211");
  REQUIRE(trace.dealers(2) == "...11");

  trace.take_over("P3", "ACDE");
  CHECK(trace.call({"GET", "n"}) == "(nil)");
  CHECK(trace.settle() == "");
  CHECK(trace.dealers(1) == "22222");
  CHECK(trace.dealers(2) == "11111");
}

TEST_CASE("T9: an older ballot's entry among a newer one's voids both itself and what follows") {
  Trace trace;
  trace.propose({"INCR", "n"}, "ABCDE");
  trace.propose({"INCR", "n"}, "");
  trace.propose({"INCR", "n"}, "BC");
  trace.take_over("P2", "ABDE", {{2, "ABDE"}, {4, "BDE"}});
  REQUIRE(trace.dealers(2) == "22.22");
  REQUIRE(trace.dealers(3) == ".11..");
  REQUIRE(trace.dealers(4) == ".2.22");

  trace.take_over("P3", "BCDE");
  CHECK(trace.call({"INCR", "n"}) == "2");
  CHECK(trace.settle() == "");
  CHECK(trace.dealers(3) == "11111");
  CHECK(trace.dealers(4) == "22222");
}

TEST_CASE("T15: two hosts with one identity that pick one round still have different ballots") {
  Simulation simulation(trace_cluster(), GENERATE(range(1U, 7U)));
  for (Host& host : simulation.hosts) {
    if (!host.member().trusted) host.start();
  }
  Host& first = simulation.host("P1");
  Host& twin = simulation.clone("P1");

  // The twin picks round 1, and is frozen before any voter hears of it.
  simulation.network.filter = [](HostId, HostId, const ClearHeader& header, ByteView) {
    return header.kind != MessageKind::prepare;
  };
  twin.start();
  REQUIRE(simulation.run_until([&] { return twin.status().role == Role::candidate; }));
  twin.paused = true;
  simulation.network.filter = nullptr;
  const Ballot twins = twin.status().leader;

  first.start();
  const Ballot firsts = simulation.await_leader().status().leader;
  REQUIRE(firsts.round == twins.round);
  REQUIRE(firsts.node == twins.node);
  CHECK(firsts != twins);
  Client before = first.connect();
  REQUIRE(simulation.call(before, {"INCR", "n"}) == "1");

  first.kill();
  twin.paused = false;
  Client after = twin.connect();
  CHECK(simulation.call(after, {"INCR", "n"}) == "2");
  // Only the higher of the two could go on in round 1.
  CHECK((twin.status().leader == twins) == (twins > firsts));
  REQUIRE(await_caught_up(simulation));
  CHECK(find_disagreement(simulation) == "");
}

TEST_CASE("T16: a write that was sent on is UNCERTAIN when its retry finds no quorum") {
  Trace trace;
  Simulation& simulation = trace.simulation;
  Host& follower = simulation.host("P2");
  trace.deliver_everything();
  follower.start();
  Client client = follower.connect();
  REQUIRE(simulation.call(client, {"INCR", "n"}) == "1");

  trace.limit(*trace.leader, "AB");
  client.send({"INCR", "n"});
  simulation.run_for(20ms);
  trace.limit(follower, "ABC");
  trace.leader->kill();
  CHECK_THAT(simulation.await(client), Catch::StartsWith("-UNCERTAIN"));
  CHECK_THAT(simulation.call(client, {"INCRBY", "n", "100"}), Catch::StartsWith("-NOQUORUM"));

  trace.limit(follower, "ABCD");
  CHECK(simulation.call(client, {"GET", "n"}) == "2");
}

}  // namespace sherd::sim
