// Snapshots, and what may be dropped under them.
#include <catch2/catch.hpp>

#include "node/salvage.hpp"
#include "tests/scenarios/stored_shares.hpp"

namespace sherd::sim {
namespace {

/// A default cluster that takes a snapshot every few dozen writes, and the data that it should hold.
struct Compacting {
  Compacting() {
    for (Host& host : simulation.hosts) {
      host.config.sidecar.snapshot_after = 256 * KiB;
      host.config.sidecar.snapshot_step = 8 * KiB;
    }
    simulation.start_all();
    REQUIRE(&simulation.await_leader() == &first);
    write("kept from the start");
  }

  void write(const std::string& key) {
    data[key] = std::string(5000, 'v') + std::to_string(++writes);
    Client client = simulation.await_leader().connect();
    REQUIRE(simulation.call(client, {"SET", key, data[key]}) == "OK");
  }
  void write_until_snapshot() {
    Host& leader = simulation.await_leader();
    const Slot before = leader.status().floor;
    for (int count = 0; leader.status().floor == before; ++count) {
      REQUIRE(count < 1000);
      write(std::to_string(count % 10));
      simulation.run_for(50ms);
    }
  }
  /// Through a trusted node that has only just started, and so has only the voters' disks to go by.
  void check_after_cold_start(const std::string& name) {
    for (Host* trusted : {&first, &second}) trusted->kill();
    simulation.host(name).start();
    Client client = simulation.host(name).connect();
    CHECK(simulation.call(client, {"DBSIZE"}) == std::to_string(data.size()));
    for (const auto& [key, value] : data) CHECK((simulation.call(client, {"GET", key}) == value));
  }
  Slot floor_of(const std::string& name) { return simulation.host(name).stored_log().floor.slot; }

  Simulation simulation{make_cluster(2, 4)};
  Host& first = simulation.host("t1");
  Host& second = simulation.host("t2");
  std::map<std::string, std::string> data;
  int writes = 0;
};

}  // namespace

TEST_CASE_METHOD(Compacting, "disk use follows the live data, not the history") {
  for (int count = 0; count < 3000; ++count) write(std::to_string(count % 10));
  REQUIRE(await_caught_up(simulation));
  for (const Host& host : simulation.hosts) CHECK(host.disk.used_bytes() < 4 * MiB);
  CHECK(find_disagreement(simulation) == "");
  check_after_cold_start("t2");
}

TEST_CASE_METHOD(Compacting, "nodes that fell behind a snapshot go on from it, and can then be relied on") {
  second.kill();
  simulation.host("u4").kill();
  write_until_snapshot();
  write_until_snapshot();
  simulation.start_all();
  REQUIRE(await_caught_up(simulation));
  CHECK(find_disagreement(simulation) == "");
  CHECK(second.status().applied == first.status().applied);

  simulation.host("u1").kill();
  check_after_cold_start("t2");
}

TEST_CASE_METHOD(Compacting, "a warm follower that misses a snapshot forgets the keys deleted meanwhile") {
  REQUIRE(await_caught_up(simulation));
  simulation.isolate(second);
  Client client = first.connect();
  REQUIRE(simulation.call(client, {"DEL", "kept from the start"}) == "1");
  simulation.run_for(6s);
  write_until_snapshot();
  simulation.network.heal();
  first.kill();
  Client later = second.connect();
  CHECK(simulation.call(later, {"EXISTS", "kept from the start"}) == "0");
  CHECK(simulation.call(later, {"DBSIZE"}) == "10");
}

TEST_CASE_METHOD(Compacting, "T14: a voter drops nothing before it holds its own share of the snapshot") {
  REQUIRE(await_caught_up(simulation));
  Host& starved = simulation.host("u1");
  const uint64_t withheld = first.status().applied.value + 1;
  simulation.network.filter = [&](HostId, HostId to, const ClearHeader& header, ByteView) {
    return to != starved.id || header.kind != MessageKind::accept || header.slot != withheld;
  };
  write_until_snapshot();
  simulation.run_for(300ms);
  REQUIRE(floor_of("u2") > Slot{});
  // It has the manifest, and knows it to be chosen.
  REQUIRE(starved.stored_log().highest == first.status().applied);
  CHECK(floor_of("u1") == Slot{});

  simulation.network.filter = nullptr;
  REQUIRE(await_caught_up(simulation));
  CHECK(floor_of("u1") == floor_of("u2"));
}

TEST_CASE_METHOD(Compacting,
                 "T14: voters that stopped at different snapshots still make a quorum that has everything") {
  simulation.host("u3").kill();
  write_until_snapshot();
  REQUIRE(await_caught_up(simulation));
  simulation.host("u1").kill();
  write_until_snapshot();
  REQUIRE(await_caught_up(simulation));
  first.kill();
  second.kill();
  REQUIRE(floor_of("u3") == Slot{});
  REQUIRE(floor_of("u1") > Slot{});
  REQUIRE(floor_of("u2") > floor_of("u1"));

  std::vector<BlockDevice*> folders;
  for (const char* name : {"u1", "u2", "u3", "u4"}) {
    simulation.host(name).kill();
    folders.push_back(&simulation.host(name).disk);
  }
  const Salvaged salvaged = salvage(folders);
  CHECK(salvaged.complete);
  CHECK(salvaged.state.keyspace.size() == data.size());

  for (const char* name : {"u1", "u2", "u3"}) simulation.host(name).start();
  check_after_cold_start("t2");
}

TEST_CASE_METHOD(Compacting, "T18: a manifest that a new leader recovers still has its snapshot") {
  second.kill();
  // An accept that went late to a spare voter would tell it that the manifest is committed.
  first.kill();
  first.config.tuning.spare_interval = 0s;
  first.start();
  simulation.await_leader();
  simulation.network.filter = [](HostId, HostId, const ClearHeader& header, ByteView) {
    return header.kind != MessageKind::commit;
  };
  write_until_snapshot();
  const Slot floor = first.status().floor;
  for (Host& host : simulation.hosts) host.kill();
  simulation.network.filter = nullptr;
  for (const char* name : {"u1", "u2", "u3", "u4"}) {
    REQUIRE(floor_of(name) == Slot{});
    simulation.host(name).start();
  }

  second.start();
  REQUIRE(await_caught_up(simulation));
  for (const char* name : {"u1", "u2", "u3", "u4"}) CHECK(floor_of(name) == floor);
  check_after_cold_start("t2");
}

}  // namespace sherd::sim
