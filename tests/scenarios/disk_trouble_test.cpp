// Disks that rot, vanish, go back in time, fill up, fail and crawl.
#include <catch2/catch.hpp>

#include "tests/scenarios/stored_shares.hpp"
#include "tests/scenarios/trace.hpp"

namespace sherd::sim {
namespace {

/// Flips a bit in the first sector of the log that was written since `before`.
void rot_first_write(SimDisk& disk, const DiskImage& before) {
  for (const auto& [name, bytes] : save_disk(disk)) {
    if (!name.starts_with("log-") || !before.contains(name)) continue;
    const auto changed = std::ranges::mismatch(bytes, before.at(name)).in1;
    if (changed == bytes.end()) continue;
    return disk.flip_bit(name, static_cast<size_t>(changed - bytes.begin()) / sector_bytes * sector_bytes + 200);
  }
  FAIL("nothing was written");
}

struct Running {
  Running() {
    for (Host& host : simulation.hosts) host.stops_on_error = true;
    simulation.start_all();
    REQUIRE(&simulation.await_leader() == &leader);
    REQUIRE(call({"SET", "k", "old"}) == "OK");
    REQUIRE(await_caught_up(simulation));
  }
  std::string call(const std::vector<std::string>& command) {
    Client client = simulation.await_leader().connect();
    return simulation.call(client, command);
  }

  Simulation simulation{make_cluster(2, 4)};
  Host& leader = simulation.host("t1");
  Host& victim = simulation.host("u1");
};

}  // namespace

TEST_CASE("T13: a wiped voter cannot help to free a chosen slot") {
  Trace trace;
  Simulation& simulation = trace.simulation;
  REQUIRE(trace.propose({"SET", "k", "v"}, "ABC").reply() == "OK");
  trace.leader->kill();
  Host& wiped = simulation.host("C");
  wiped.kill();
  wiped.disk.wipe();
  CHECK_THROWS(wiped.start());

  trace.deliver_everything();
  Host& next = simulation.host("P2");
  trace.limit(next, "BCDE");
  next.start();
  Client client = next.connect();
  CHECK_THAT(simulation.call(client, {"GET", "k"}), Catch::StartsWith("-NOQUORUM"));
  trace.limit(next, "ABDE");
  CHECK(simulation.call(client, {"GET", "k"}) == "v");
}

TEST_CASE("T17: a damaged record is unknown, and is not repaired from an entry that lost") {
  Trace trace;
  Simulation& simulation = trace.simulation;
  Host& rotten = simulation.host("C");
  trace.propose({"SET", "k", "v"}, "DE");
  const DiskImage before = save_disk(rotten.disk);
  trace.take_over("P2", "ABCD", {{1, "ABC"}});
  REQUIRE(trace.dealers(1) == "22211");
  rotten.kill();
  rot_first_write(rotten.disk, before);
  rotten.start();
  REQUIRE(rotten.stored_log().unknown.size() == 1);

  // Were C's slot empty, this Q1 would see one share of the chosen entry, and free the slot.
  trace.take_over("P3", "BCDE", {{1, "BCDE"}, {2, "BCDE"}});
  simulation.run_for(500ms);
  CHECK(trace.leader->status().role == Role::recovering);
  CHECK(trace.dealers(1) == "22.11");

  CHECK(trace.settle() == "");
  CHECK(trace.dealers(1) == "22222");
  CHECK(trace.call({"GET", "k"}) == "(nil)");
}

TEST_CASE_METHOD(Running, "a committed record that rots is regenerated") {
  victim.kill();
  victim.log_settings.scrub_pause = 2s;
  victim.start();
  simulation.run_for(500ms);
  const DiskImage before = save_disk(victim.disk);
  REQUIRE(call({"SET", "k", std::string(3000, 'n')}) == "OK");
  REQUIRE(await_caught_up(simulation));
  rot_first_write(victim.disk, before);
  REQUIRE(victim.stored_log().unknown.size() == 1);

  SECTION("when the scrub finds it") {}
  SECTION("when a start finds it") {
    victim.kill();
    victim.start();
  }
  simulation.run_for(10s);
  CHECK(victim.stored_log().unknown.empty());
  CHECK(counter(victim.status(), "slots_damaged") == 0);
  CHECK(find_disagreement(simulation) == "");
}

TEST_CASE_METHOD(Running, "a folder restored from an older copy never votes again") {
  const DiskImage backup = save_disk(victim.disk);
  REQUIRE(call({"SET", "k", "new"}) == "OK");
  simulation.run_for(2s);
  victim.kill();
  restore_disk(victim.disk, backup);
  bool spoke = false;
  simulation.network.filter = [&](HostId from, HostId, const ClearHeader&, ByteView) {
    spoke |= from == victim.id;
    return true;
  };
  victim.start();
  simulation.run_for(1s);
  CHECK_THAT(victim.stop_reason, Catch::Contains("older copy"));
  CHECK_FALSE(spoke);

  // It stays so when nobody remembers any more.
  for (Host& host : simulation.hosts) host.kill();
  simulation.start_all();
  CHECK_THAT(victim.stop_reason, Catch::Contains("older copy"));
  CHECK(call({"GET", "k"}) == "new");
}

TEST_CASE_METHOD(Running, "a failed write stops the node without a vote, and loses nothing") {
  for (const char* name : {"u2", "u3"}) simulation.host(name).kill();
  victim.disk.fail_writes(true);
  CHECK_THAT(call({"SET", "k", "new"}), Catch::StartsWith("-UNCERTAIN"));
  CHECK_FALSE(victim.running());
  victim.disk.fail_writes(false);
  victim.start();
  CHECK(call({"GET", "k"}) == "new");
}

TEST_CASE_METHOD(Running, "full disks refuse writes, serve reads, survive a failover, and resume alone") {
  for (Host& host : simulation.hosts) host.disk.set_capacity(4 * MiB);
  const std::string value(20 * KiB, 'v');
  int stored = 0;
  std::string reply;
  while ((reply = call({"SET", std::to_string(stored), value})) == "OK") REQUIRE(++stored < 1000);
  CHECK_THAT(reply, Catch::StartsWith("-NOQUORUM") && Catch::Contains("full"));
  CHECK(call({"GET", "k"}) == "old");

  leader.kill();
  CHECK(call({"DBSIZE"}) == std::to_string(stored + 1));
  CHECK_THAT(call({"SET", "k", "new"}), Catch::StartsWith("-NOQUORUM"));

  for (Host& host : simulation.hosts) host.disk.set_capacity(UINT64_MAX);
  simulation.run_for(1s);
  CHECK(call({"SET", "k", "new"}) == "OK");
}

TEST_CASE_METHOD(Running, "one full disk stops nobody, and catches up once it has space") {
  victim.disk.set_capacity(3 * MiB);
  for (int count = 0; count < 250; ++count)
    REQUIRE(call({"SET", std::to_string(count), std::string(20 * KiB, 'v')}) == "OK");
  CHECK(counter(victim.status(), "short_of_space") == 1);
  victim.disk.set_capacity(UINT64_MAX);
  REQUIRE(await_caught_up(simulation));
  CHECK(find_disagreement(simulation) == "");
}

TEST_CASE_METHOD(Running, "a voter whose own log has filled its disk frees it under the next snapshot") {
  for (Host& host : simulation.hosts) {
    host.kill();
    host.config.sidecar.snapshot_after = 6 * MiB;
  }
  victim.disk.set_capacity(3 * MiB);
  simulation.start_all();
  bool filled = false;
  for (int count = 0; simulation.await_leader().status().floor == Slot{}; ++count) {
    REQUIRE(count < 1000);
    REQUIRE(call({"SET", "k", std::string(20 * KiB, 'v')}) == "OK");
    filled |= counter(victim.status(), "short_of_space") == 1;
    simulation.run_for(5ms);
  }
  REQUIRE(filled);
  REQUIRE(await_caught_up(simulation));
  CHECK(counter(victim.status(), "short_of_space") == 0);
  CHECK(find_disagreement(simulation) == "");
}

TEST_CASE_METHOD(Running, "one voter's stalled disk does not hold up the repair of another's") {
  victim.kill();
  victim.log_settings.scrub_pause = 2s;
  victim.start();
  simulation.run_for(500ms);
  simulation.host("u2").stall_disk(true);
  const DiskImage before = save_disk(victim.disk);
  REQUIRE(call({"SET", "k", std::string(3000, 'n')}) == "OK");
  simulation.run_for(500ms);
  rot_first_write(victim.disk, before);
  REQUIRE(victim.stored_log().unknown.size() == 1);
  simulation.run_for(10s);
  CHECK(victim.stored_log().unknown.empty());
}

TEST_CASE_METHOD(Running, "disks so slow that a promise outlasts the election time-out only delay the election") {
  leader.kill();
  // Each sync takes 700 ms, and a promise takes two.
  for (int sync = 0; sync < 100 && simulation.leader() == nullptr; ++sync) {
    for (Host& host : simulation.hosts) host.stall_disk(true);
    simulation.run_for(700ms);
    for (Host& host : simulation.hosts) {
      host.stall_disk(false);
      host.poll(simulation.clock.now());
    }
  }
  CHECK(simulation.leader() != nullptr);
  CHECK(counter(simulation.host("t2").status(), "campaigns") > 1);
}

}  // namespace sherd::sim
