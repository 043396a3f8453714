// What the voters beyond the quickest Q2 are sent, and when.
#include <catch2/catch.hpp>
#include <set>

#include "tests/scenarios/stored_shares.hpp"

namespace sherd::sim {
namespace {

/// One client of a 1+4 cluster, whose network is watched.
struct Watched {
  explicit Watched(Duration interval, Duration delay = 50us) : simulation(make_cluster(1, 4)) {
    for (Host& host : simulation.hosts) host.config.tuning.spare_interval = interval;
    simulation.network.weather.delay = delay;
    simulation.start_all();
    client = simulation.await_leader().connect();
    for (int count = 0; count < 20; ++count) time({"SET", "k", "v"});
    simulation.network.filter = [this](HostId from, HostId to, const ClearHeader& header, ByteView) {
      if (from == 1 && header.kind == watched) bursts[to].insert(simulation.clock.now());
      return !silent.contains(from);
    };
  }

  Duration time(const std::vector<std::string>& command) {
    const Instant start = simulation.clock.now();
    REQUIRE_FALSE(simulation.call(*client, command).starts_with('-'));
    return simulation.clock.now() - start;
  }

  /// The other voters, from the one that has been woken least.
  std::vector<HostId> by_wakings() {
    std::vector<HostId> voters{2, 3, 4, 5};
    std::ranges::stable_sort(voters, {}, [&](HostId voter) { return bursts[voter].size(); });
    return voters;
  }
  size_t fewest_wakings() { return bursts[by_wakings().front()].size(); }

  Simulation simulation;
  std::optional<Client> client;
  MessageKind watched = MessageKind::accept;
  std::map<HostId, std::set<Instant>> bursts;
  std::set<HostId> silent;
};

}  // namespace

TEST_CASE("a spare voter is woken seldom for quick small writes, and still gets every share") {
  const Duration interval = GENERATE(0ms, 20ms);
  Watched cluster(interval);
  for (int count = 0; count < 200; ++count) cluster.time({"INCR", "n"});
  CHECK((interval == 0ms ? cluster.fewest_wakings() >= 200 : cluster.fewest_wakings() < 100));

  // With no further write to carry them.
  cluster.simulation.run_for(interval + 20ms);
  const Slot committed = cluster.simulation.host("t1").status().committed;
  for (Host& host : cluster.simulation.hosts) CHECK(host.stored_log().highest == committed);
  REQUIRE(await_caught_up(cluster.simulation));
  CHECK(find_disagreement(cluster.simulation) == "");
}

TEST_CASE("a spare voter is asked seldom to confirm quick reads") {
  const Duration interval = GENERATE(0ms, 20ms);
  Watched cluster(interval);
  cluster.watched = MessageKind::commit;
  for (int count = 0; count < 200; ++count) cluster.time({"GET", "k"});
  CHECK((interval == 0ms ? cluster.fewest_wakings() >= 200 : cluster.fewest_wakings() < 100));
}

TEST_CASE("quick voters that fall silent cost one interval, once") {
  constexpr Duration interval = 20ms;
  const bool reads = GENERATE(false, true);
  const auto command = reads ? std::vector<std::string>{"GET", "k"} : std::vector<std::string>{"INCR", "n"};
  Watched cluster(interval);
  if (reads) cluster.watched = MessageKind::commit;
  Duration usual = 0s;
  for (int count = 0; count < 50; ++count) usual = std::max(usual, cluster.time(command));
  REQUIRE(usual < interval / 4);

  const std::vector<HostId> voters = cluster.by_wakings();
  cluster.silent = {voters[2], voters[3]};
  std::vector<Duration> times;
  times.reserve(50);
  for (int count = 0; count < 50; ++count) times.push_back(cluster.time(command));
  std::ranges::sort(times, std::greater());
  CHECK(times[0] > 2 * usual);
  CHECK(times[0] <= interval + 2 * usual);
  CHECK(times[1] <= 2 * usual);
}

TEST_CASE("nothing is held back across a WAN, nor what is large or comes alone") {
  const std::string kind = GENERATE("distant", "large", "alone");
  Watched cluster(20ms, kind == "distant" ? 15ms : 50us);
  std::map<uint64_t, std::map<HostId, Instant>> first_sent;
  cluster.simulation.network.filter = [&](HostId, HostId to, const ClearHeader& header, ByteView) {
    if (header.kind == MessageKind::accept) first_sent[header.slot].try_emplace(to, cluster.simulation.clock.now());
    return true;
  };
  cluster.simulation.run_for(100ms);
  first_sent.clear();
  for (int count = 0; count < 10; ++count) {
    cluster.time({"SET", "k", std::string(kind == "large" ? 130 * KiB : 1, 'v')});
    if (kind == "alone") cluster.simulation.run_for(25ms);
  }
  cluster.simulation.run_for(100ms);
  REQUIRE(first_sent.size() >= 10);
  for (const auto& [slot, times] : first_sent) {
    REQUIRE(times.size() == 4);
    for (const auto& [voter, time] : times) CHECK(time == times.begin()->second);
  }
}

}  // namespace sherd::sim
