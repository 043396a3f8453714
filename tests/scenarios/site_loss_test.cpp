// Taking over with the recovery kit.
#include <catch2/catch.hpp>

#include "tests/scenarios/stored_shares.hpp"

namespace sherd::sim {
namespace {

struct Site {
  Site() {
    for (Host& host : simulation.hosts) {
      host.stops_on_error = true;
      host.config.sidecar.snapshot_after = 64 * KiB;
    }
    simulation.start_all();
    REQUIRE(call(old_leader, {"INCR", "n"}) == "1");
  }
  std::string call(Host& host, const std::vector<std::string>& command) {
    Client client = host.connect();
    return simulation.call(client, command);
  }
  Host& recover(const std::string& name) {
    Host& host = simulation.add_recovered(name);
    host.stops_on_error = true;
    host.config.sidecar.snapshot_after = 64 * KiB;
    host.start();
    return host;
  }
  void lose_site() {
    for (const char* name : {"t1", "t2"}) simulation.host(name).kill();
  }
  /// It has no link to any untrusted node, and so neither their votes nor their shares.
  bool shut_out(Host& host) {
    simulation.run_for(3s);
    const auto trusted = [&](NodeId peer) { return simulation.cluster.member(peer).trusted; };
    return !host.running() ||
           (std::ranges::all_of(host.status().links, trusted) && host.status().role == Role::follower);
  }

  Simulation simulation{make_cluster(2, 4)};
  Host& old_leader = simulation.host("t1");
};

}  // namespace

TEST_CASE_METHOD(Site, "a blank node takes over with every write, and the old site stays fenced") {
  lose_site();
  Host& rescuer = recover("r-1");
  REQUIRE(call(rescuer, {"INCR", "n"}) == "2");
  int count = 2;
  SECTION("while the fence is in the log") {}
  SECTION("after the fence was compacted away") {
    const Slot fenced_by = simulation.await_leader().status().applied;
    while (simulation.host("u1").status().floor <= fenced_by)
      REQUIRE(call(rescuer, {"INCR", "n"}) == std::to_string(++count));
  }
  simulation.run_for(500ms);

  // Only the voters' disks remember now.
  for (Host& host : simulation.hosts) host.kill();
  for (const char* name : {"u1", "u2", "u3", "u4", "t1", "t2"}) simulation.host(name).start();
  CHECK(shut_out(old_leader));
  CHECK_THAT(call(old_leader, {"INCR", "n"}), Catch::StartsWith("-NOQUORUM"));
  rescuer.start();
  CHECK(call(rescuer, {"GET", "n"}) == std::to_string(count));
}

TEST_CASE_METHOD(Site, "the kit takes over from a site that is still running") {
  Host& rescuer = recover("r-1");
  CHECK(call(rescuer, {"INCR", "n"}) == "2");
  CHECK(shut_out(old_leader));
}

TEST_CASE_METHOD(Site, "a later use of the kit fences an earlier one") {
  lose_site();
  Host& earlier = recover("r-5");
  REQUIRE(call(earlier, {"INCR", "n"}) == "2");
  simulation.run_for(100ms);
  Host& later = recover("r-9");
  CHECK(call(later, {"INCR", "n"}) == "3");
  simulation.run_for(100ms);
  later.kill();
  CHECK(shut_out(earlier));
}

TEST_CASE_METHOD(Site, "an earlier use of the kit that comes up late does not take over") {
  lose_site();
  Host& later = recover("r-9");
  REQUIRE(call(later, {"INCR", "n"}) == "2");
  simulation.run_for(100ms);
  CHECK(shut_out(recover("r-5")));
  CHECK(call(later, {"INCR", "n"}) == "3");
}

TEST_CASE_METHOD(Site, "an old site that recovers the fence itself stops") {
  lose_site();
  // The fence is chosen, but no voter learns so.
  simulation.network.filter = [](HostId, HostId, const ClearHeader& header, ByteView) {
    return header.kind != MessageKind::accepted;
  };
  Host& rescuer = recover("r-1");
  simulation.run_for(500ms);
  REQUIRE(rescuer.status().role == Role::recovering);
  rescuer.kill();
  simulation.network.filter = nullptr;

  old_leader.start();
  simulation.run_for(2s);
  CHECK_THAT(old_leader.stop_reason, Catch::Contains("fenced"));
  rescuer.start();
  CHECK(call(rescuer, {"INCR", "n"}) == "2");
}

TEST_CASE_METHOD(Site, "a use of the kit that gets nowhere leaves the site in charge") {
  simulation.network.filter = [](HostId from, HostId, const ClearHeader&, ByteView) { return from < 100; };
  Host& rescuer = recover("r-1");
  simulation.run_for(2s);
  rescuer.kill();
  CHECK(call(old_leader, {"INCR", "n"}) == "2");
}

}  // namespace sherd::sim
