// Nodes that missed slots.
#include <catch2/catch.hpp>

#include "tests/scenarios/stored_shares.hpp"

namespace sherd::sim {
namespace {

void increment(Simulation& simulation, Client& client, int from, int to) {
  for (int count = from; count <= to; ++count) REQUIRE(simulation.call(client, {"INCR", "n"}) == std::to_string(count));
}

}  // namespace

TEST_CASE("a voter that was away gets its own shares, and can then be relied on") {
  Cluster cluster = make_cluster(2, 4);
  cluster.scheme = GENERATE(SchemePolicy::shamir, SchemePolicy::ssms);
  Simulation simulation(cluster);
  simulation.start_all();
  simulation.host("u3").kill();
  simulation.host("u4").kill();
  Client client = simulation.await_leader().connect();
  increment(simulation, client, 1, 50);
  REQUIRE(simulation.call(client, {"SET", "large", std::string(3 * limits::page_bytes, 'x')}) == "OK");

  simulation.start_all();
  REQUIRE(await_caught_up(simulation));
  CHECK(find_disagreement(simulation) == "");
  CHECK(counter(simulation.leader()->status(), "entries_regenerated") >= 100);

  for (const char* name : {"t1", "t2", "u1"}) simulation.host(name).kill();
  simulation.host("t2").start();
  Client later = simulation.host("t2").connect();
  CHECK(simulation.call(later, {"GET", "n"}) == "50");
}

TEST_CASE("a voter that is behind votes on new slots at once") {
  Simulation simulation(make_cluster(2, 4));
  simulation.start_all();
  simulation.host("u4").kill();
  Client client = simulation.await_leader().connect();
  increment(simulation, client, 1, 20);
  simulation.host("u4").start();
  simulation.host("u1").kill();
  simulation.host("u2").kill();
  increment(simulation, client, 21, 40);
  REQUIRE(await_caught_up(simulation));
  CHECK(find_disagreement(simulation) == "");
}

TEST_CASE("a restarted follower rebuilds its keyspace from its peers while writes go on") {
  Simulation simulation(make_cluster(2, 4));
  simulation.start_all();
  Host& leader = simulation.await_leader();
  Host& follower = simulation.host("t2");
  Client client = leader.connect();
  const int writes = limits::page_slots + 100;
  increment(simulation, client, 1, writes);
  follower.kill();
  increment(simulation, client, writes + 1, writes + 20);
  follower.start();
  increment(simulation, client, writes + 21, writes + 400);
  simulation.run_for(1s);
  CHECK(follower.status().applied == leader.status().applied);

  leader.kill();
  Client later = follower.connect();
  CHECK(simulation.call(later, {"GET", "n"}) == std::to_string(writes + 400));
}

TEST_CASE("a stalled disk delays nobody, causes no election, and is caught up afterwards") {
  Simulation simulation(make_cluster(1, 4));
  simulation.start_all();
  Host& leader = simulation.await_leader();
  const Ballot ballot = leader.status().leader;
  simulation.host("u1").stall_disk(true);
  // More than the voter queues for its disk and the leader keeps for it, together.
  Client client = leader.connect();
  for (int count = 0; count < 56; ++count)
    REQUIRE(simulation.call(client, {"SET", "k", std::string(MiB, 'x')}) == "OK");
  simulation.run_for(3s);
  CHECK(leader.status().leader == ballot);

  simulation.host("u1").stall_disk(false);
  CHECK(await_caught_up(simulation));
  CHECK(counter(leader.status(), "entries_regenerated") > 0);
}

TEST_CASE("link keys are replaced as they wear, with no election and no lost write") {
  Simulation simulation(make_cluster(2, 4));
  for (Host& host : simulation.hosts) host.config.tuning.rekey_bytes = 64 * KiB;
  simulation.start_all();
  Host& leader = simulation.await_leader();
  const Ballot ballot = leader.status().leader;
  Client client = leader.connect();
  increment(simulation, client, 1, 1000);
  CHECK(counter(simulation.host("u1").status(), "links_keyed") > 5);
  CHECK(leader.status().leader == ballot);
}

TEST_CASE("a node does not start on a folder that is not its own") {
  Simulation simulation(make_cluster(2, 4));
  Host& host = simulation.host("u1");
  SECTION("emptied") {
    host.disk.wipe();
    CHECK_THROWS_WITH(host.start(), Catch::Contains("format"));
  }
  SECTION("another member's") {
    host.config.self = simulation.host("u2").config.self;
    CHECK_THROWS_WITH(host.start(), Catch::Contains("belongs to u1, not to u2"));
  }
  SECTION("formatted again") {
    host.config.cluster.members[2].folder = {99};
    CHECK_THROWS_WITH(host.start(), Catch::Contains("may not vote"));
  }
  SECTION("with the threshold edited") {
    host.config.cluster.threshold = 3;
    CHECK_THROWS_WITH(host.start(), Catch::Contains("undo the edit"));
  }
}

}  // namespace sherd::sim
