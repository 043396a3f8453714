// Who leads, and who does not get to disturb them. Times here are simulated.
#include <catch2/catch.hpp>

#include "tests/scenarios/stored_shares.hpp"

namespace sherd::sim {
namespace {

struct Led {
  Led() {
    simulation.start_all();
    ballot = simulation.await_leader().status().leader;
    REQUIRE(simulation.leader() == &first);
    simulation.run_for(200ms);
  }
  bool undisturbed() { return first.status().role == Role::leader && first.status().leader == ballot; }

  Simulation simulation{make_cluster(2, 4)};
  Host& first = simulation.host("t1");
  Host& second = simulation.host("t2");
  Ballot ballot;
};

}  // namespace

TEST_CASE_METHOD(Led, "a closed connection brings an election without waiting for the time-out") {
  first.kill();
  CHECK(simulation.run_until([&] { return simulation.leader() == &second; }, 100ms));
}

TEST_CASE_METHOD(Led, "a silent leader is replaced, and follows when it wakes") {
  first.paused = true;
  CHECK(simulation.run_until([&] { return simulation.leader() == &second; }, 1500ms));
  first.paused = false;
  simulation.run_for(3s);
  CHECK(first.status().role == Role::follower);
  CHECK(first.status().leader == second.status().leader);
}

TEST_CASE_METHOD(Led, "a node that cannot hear the leader does not depose it") {
  simulation.network.block(first.id, second.id, true);
  simulation.run_for(10s);
  CHECK(undisturbed());
  CHECK(counter(second.status(), "campaigns") == 0);
}

TEST_CASE_METHOD(Led, "a node that returns does not depose the leader") {
  SECTION("from a partition") {
    simulation.isolate(second);
    simulation.run_for(10s);
    simulation.network.heal();
  }
  SECTION("from a crash") {
    second.kill();
    second.start();
  }
  SECTION("from a reset connection") { simulation.network.reset_streams(first.id, second.id); }
  simulation.run_for(3s);
  CHECK(undisturbed());
  CHECK(second.status().leader == ballot);
}

TEST_CASE_METHOD(Led, "a leader without a quorum steps down, and leads again when it has one") {
  for (const char* name : {"t2", "u1", "u2"}) simulation.host(name).kill();
  simulation.run_for(2s);
  CHECK(first.status().role == Role::follower);
  simulation.host("u1").start();
  CHECK(simulation.await_leader().status().leader > ballot);
}

TEST_CASE_METHOD(Led, "untrusted nodes never campaign") {
  first.kill();
  second.kill();
  simulation.run_for(5s);
  for (const char* name : {"u1", "u2", "u3", "u4"}) CHECK(simulation.host(name).status().promised == ballot);
}

TEST_CASE_METHOD(Led, "no voter hears of a ballot before it is durable") {
  bool prepared = false;
  simulation.network.filter = [&](HostId, HostId, const ClearHeader& header, ByteView) {
    prepared |= header.kind == MessageKind::prepare;
    return true;
  };
  second.stall_disk(true);
  first.kill();
  simulation.run_for(500ms);
  REQUIRE(second.status().role == Role::candidate);
  CHECK_FALSE(prepared);
  second.stall_disk(false);
  CHECK(&simulation.await_leader() == &second);
}

TEST_CASE_METHOD(Led, "no voter promises before its promise is durable") {
  for (const char* name : {"u1", "u2"}) simulation.host(name).stall_disk(true);
  first.kill();
  CHECK_FALSE(simulation.run_until([&] { return second.status().role >= Role::recovering; }, 3s));
}

TEST_CASE("a cluster across a wide area elects a leader and commits") {
  Simulation simulation(make_cluster(2, 4));
  simulation.network.weather = {.delay = 80ms, .jitter = 2ms, .loss = 0.01};
  simulation.start_all();
  Client client = simulation.host("t2").connect();
  CHECK(simulation.call(client, {"SET", "k", std::string(100 * KiB, 'v')}) == "OK");
  CHECK(simulation.call(client, {"STRLEN", "k"}) == "102400");
}

}  // namespace sherd::sim
