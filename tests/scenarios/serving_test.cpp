// What clients are told, in whole simulated clusters.
#include <catch2/catch.hpp>

#include "tests/scenarios/stored_shares.hpp"

namespace sherd::sim {
namespace {

std::string noise(Simulation& simulation, size_t bytes) {
  std::string text(bytes, 0);
  simulation.random.fill({reinterpret_cast<uint8_t*>(text.data()), text.size()});
  return text;
}

Cluster layout(const std::string& name) {
  Cluster cluster = make_cluster(2, 4);
  if (name == "ssms") cluster.scheme = SchemePolicy::ssms;
  if (name == "auto") cluster.scheme = SchemePolicy::automatic;
  if (name == "flexible") cluster.quorums = {.kind = QuorumKind::flexible, .q1 = 5, .q2 = 3};
  if (name == "grid") cluster.quorums = {.kind = QuorumKind::grid, .columns = 3};
  if (name == "t=1") cluster = make_cluster(3, 0, 1);
  if (name == "t=3") cluster = make_cluster(2, 5, 3);
  return cluster;
}

}  // namespace

TEST_CASE("values of every size survive a power cut of the whole cluster") {
  const std::string name =
      GENERATE("default", "ssms", "auto", "flexible", "grid", "t=1", "t=3", "workers", "system", "small MTU");
  CAPTURE(name);
  Simulation simulation(layout(name));
  for (Host& host : simulation.hosts) {
    if (name == "workers") host.config.cores.sharing = {0, 1};
    if (name == "system") host.config.tuning.coefficients = CoefficientSource::system;
  }
  if (name == "small MTU") simulation.host("u2").largest_datagram = 1232;
  simulation.start_all();

  std::vector<std::string> values;
  Client writer = simulation.host("t1").connect();
  for (const size_t bytes :
       {size_t{0}, size_t{1}, size_t{1300}, size_t{1409}, 70 * KiB, limits::entry_bytes, 700 * KiB}) {
    values.push_back(noise(simulation, bytes));
    REQUIRE(simulation.call(writer, {"SET", std::to_string(bytes), values.back()}) == "OK");
  }
  for (Host& host : simulation.hosts) host.kill();
  simulation.start_all();

  Client reader = simulation.host("t2").connect();
  for (const std::string& value : values)
    CHECK((simulation.call(reader, {"GET", std::to_string(value.size())}) == value));
  REQUIRE(await_caught_up(simulation));
  CHECK(find_disagreement(simulation) == "");
}

TEST_CASE("a lone node is a cluster") {
  Simulation simulation(make_cluster(1, 0, 1));
  simulation.start_all();
  Client client = simulation.host("t1").connect();
  CHECK(simulation.call(client, {"INCR", "n"}) == "1");
  CHECK(simulation.call(client, {"GET", "n"}) == "1");
}

TEST_CASE("a write waits for a Q2 of disks, the leader's own included") {
  Simulation simulation(make_cluster(2, 4));
  simulation.start_all();
  Host& leader = simulation.await_leader();
  Client client = leader.connect();
  REQUIRE(simulation.call(client, {"INCR", "n"}) == "1");

  for (Host* host : {&leader, &simulation.host("u1"), &simulation.host("u2")}) host->stall_disk(true);
  client.send({"INCR", "n"});
  simulation.run_for(2s);
  CHECK_FALSE(client.reply());
  leader.stall_disk(false);
  CHECK(simulation.await(client) == "2");
}

TEST_CASE("a grid commits on a full row, and not on more voters that fill none") {
  Simulation simulation(layout("grid"));
  simulation.start_all();
  Client client = simulation.await_leader().connect();
  REQUIRE(simulation.call(client, {"INCR", "n"}) == "1");

  // The rows are t1 t2 u1 and u2 u3 u4.
  for (const char* name : {"u1", "u2"}) simulation.host(name).stall_disk(true);
  client.send({"INCR", "n"});
  simulation.run_for(1s);
  CHECK_FALSE(client.reply());
  for (const char* name : {"u3", "u4"}) simulation.host(name).kill();
  simulation.host("u1").stall_disk(false);
  CHECK(simulation.await(client) == "2");
}

TEST_CASE("a read needs no disk") {
  Simulation simulation(make_cluster(2, 4));
  simulation.start_all();
  Client client = simulation.await_leader().connect();
  REQUIRE(simulation.call(client, {"SET", "k", "v"}) == "OK");
  REQUIRE(await_caught_up(simulation));
  for (Host& host : simulation.hosts) host.stall_disk(true);
  CHECK(simulation.call(client, {"GET", "k"}) == "v");
}

TEST_CASE("a leader that was replaced without knowing it serves no stale read") {
  Simulation simulation(make_cluster(2, 4));
  // Its own clock never tells it to step down, so only the confirmation stands between it and a stale answer.
  simulation.host("t1").config.tuning.election_timeout = 1h;
  simulation.start_all();
  Host& old = simulation.await_leader();
  REQUIRE(old.member().name == "t1");
  Client stale = old.connect();
  REQUIRE(simulation.call(stale, {"SET", "k", "old"}) == "OK");

  simulation.isolate(old);
  Client fresh = simulation.host("t2").connect();
  REQUIRE(simulation.call(fresh, {"SET", "k", "new"}) == "OK");
  REQUIRE(old.status().role == Role::leader);
  CHECK_THAT(simulation.call(stale, {"GET", "k"}), Catch::StartsWith("-NOQUORUM"));
  simulation.network.heal();
  CHECK(simulation.call(stale, {"GET", "k"}) == "new");
}

TEST_CASE("an increment counts once wherever in its course the leader dies") {
  const Duration head_start = 20us * GENERATE(range(0, 30));
  Simulation simulation(make_cluster(2, 4));
  simulation.start_all();
  Host& leader = simulation.await_leader();
  Client client = simulation.host("t2").connect();
  REQUIRE(leader.member().name == "t1");
  REQUIRE(simulation.call(client, {"INCR", "n"}) == "1");

  client.send({"INCR", "n"});
  simulation.run_for(head_start);
  leader.kill();
  CHECK(simulation.await(client) == "2");
  CHECK(simulation.call(client, {"INCR", "n"}) == "3");
}

TEST_CASE("a change in several pieces takes effect whole or not at all") {
  Simulation simulation(make_cluster(2, 4));
  simulation.start_all();
  Host& leader = simulation.await_leader();
  Client client = leader.connect();
  REQUIRE(simulation.call(client, {"SET", "a", "old"}) == "OK");
  REQUIRE(await_caught_up(simulation));

  // Of the three pieces, this many get out.
  const uint64_t pieces = GENERATE(1U, 2U, 3U);
  const uint64_t last = leader.status().applied.value + pieces;
  simulation.network.filter = [&](HostId from, HostId, const ClearHeader& header, ByteView) {
    return from != leader.id || header.slot <= last;
  };
  client.send({"MSET", "a", "new", "b", noise(simulation, 600 * KiB)});
  CHECK(simulation.run_until([&] { return client.reply().has_value(); }, 300ms) == (pieces == 3));
  REQUIRE(simulation.host("u1").stored_log().highest.value == last);
  leader.kill();

  Client other = simulation.host("t2").connect();
  CHECK(simulation.call(other, {"GET", "a"}) == (pieces == 3 ? "new" : "old"));
  CHECK(simulation.call(other, {"EXISTS", "b"}) == (pieces == 3 ? "1" : "0"));
  CHECK(simulation.call(other, {"SET", "c", noise(simulation, 300 * KiB)}) == "OK");
}

TEST_CASE("a frozen follower with replies waiting holds up no other follower") {
  Simulation simulation(make_cluster(3, 5));
  simulation.start_all();
  Client direct = simulation.await_leader().connect();
  REQUIRE(simulation.call(direct, {"SET", "large", std::string(12 * MiB, 'v')}) == "OK");
  Client healthy = simulation.host("t2").connect();
  REQUIRE(simulation.call(healthy, {"INCR", "n"}) == "1");

  Host& frozen = simulation.host("t3");
  std::array greedy{frozen.connect(), frozen.connect()};
  for (Client& client : greedy) client.send({"GET", "large"});
  simulation.run_for(100us);
  frozen.paused = true;
  simulation.run_for(50ms);
  healthy.send({"INCR", "n"});
  CHECK(simulation.run_until([&] { return healthy.reply() == "2"; }, 100ms));
}

TEST_CASE("a store-only node votes and forwards, and never leads") {
  Cluster cluster = make_cluster(2, 4);
  cluster.members[0].store_only = true;
  Simulation simulation(cluster);
  bool got_plaintext = false;
  simulation.network.filter = [&](HostId, HostId, const ClearHeader& header, ByteView) {
    got_plaintext |= header.kind == MessageKind::plain;
    return true;
  };
  simulation.start_all();
  Client client = simulation.host("t1").connect();
  CHECK(simulation.call(client, {"INCR", "n"}) == "1");
  CHECK_FALSE(got_plaintext);

  simulation.host("t2").kill();
  CHECK_THAT(simulation.call(client, {"GET", "n"}), Catch::StartsWith("-NOQUORUM"));
}

}  // namespace sherd::sim
