// Changing members, the threshold and the quorums, and re-sharing.
#include <catch2/catch.hpp>

#include "link/control_channel.hpp"
#include "node/salvage.hpp"
#include "sharing/dealing.hpp"
#include "tests/scenarios/stored_shares.hpp"

namespace sherd::sim {
namespace {

using Step = ChangeProgress::Step;

struct Running {
  explicit Running(const Cluster& cluster = make_cluster(2, 4), uint64_t seed = 1) : simulation(cluster, seed) {
    simulation.start_all();
    REQUIRE(call(simulation.await_leader(), {"INCR", "n"}) == "1");
    REQUIRE(await_caught_up(simulation));
  }

  std::string call(Host& host, const std::vector<std::string>& command) {
    Client client = host.connect();
    return simulation.call(client, command);
  }

  Wish renewal() { return simulation.await_leader().charter()->renewal(); }
  std::string begin(const Wish& wish) {
    return simulation.await_leader().node().steward().begin_change(wish, simulation.clock.now());
  }

  void change(const Wish& wish) {
    REQUIRE(begin(wish).empty());
    REQUIRE(simulation.run_until([&] {
      return simulation.leader() != nullptr && simulation.leader()->charter()->epoch() == wish.cluster.epoch;
    }));
    REQUIRE(await_caught_up(simulation));
  }

  Host& replace(Wish& wish, const std::string& name) {
    std::vector<Member>& members = wish.cluster.members;
    const auto place = static_cast<size_t>(std::ranges::find(members, name, &Member::name) - members.begin());
    Host& host = simulation.add_newcomer(wish, place, members.at(place));
    host.start();
    return host;
  }

  static bool holds_first_log(Host& host) {
    return std::ranges::any_of(host.disk.list(), [](const FileInfo& file) { return file.name.starts_with("log-"); });
  }

  Simulation simulation;
};

bool reconstructs(const EntryHeader& header, unsigned threshold, const std::vector<HeldShare>& shares) {
  const Plaintext secret = Dealing::from_shares(header.scheme, threshold, header.secret_bytes, shares)->secret();
  return text_of(secret.bytes.view()).find("canary") != std::string_view::npos;
}

}  // namespace

TEST_CASE("one old share and t-1 new ones reconstruct nothing after a re-sharing") {
  const unsigned threshold = GENERATE(2U, 3U);
  Cluster cluster = make_cluster(1, 5, threshold);
  cluster.scheme = GENERATE(SchemePolicy::shamir, SchemePolicy::ssms);
  Running running(cluster);
  REQUIRE(running.call(running.simulation.await_leader(), {"SET", "canary", std::string(200, 'v')}) == "OK");

  // Two seeds of one state have the same plaintext in the same slot, so only the polynomial tells them apart.
  const auto seed_of = [&](const char* name) {
    Host& host = running.simulation.host(name);
    const StoredEntry entry = host.stored_log().entries.at(0);
    return std::pair(entry.header, HeldShare{host.member().x, entry.share});
  };
  const auto shares_of = [&](const std::vector<const char*>& names) {
    std::vector<HeldShare> shares(threshold);
    for (size_t index = 0; index < threshold; ++index) shares[index] = seed_of(names[index]).second;
    return shares;
  };
  running.change(running.renewal());
  const std::vector<HeldShare> old = shares_of({"u1", "u2", "u3"});
  running.change(running.renewal());
  const std::vector<HeldShare> fresh = shares_of({"u1", "u2", "u3"});
  const EntryHeader header = seed_of("u1").first;

  REQUIRE(old[0].share.bytes.size() == fresh[0].share.bytes.size());
  CHECK(reconstructs(header, threshold, old));
  CHECK(reconstructs(header, threshold, fresh));
  for (size_t stolen = 0; stolen < threshold; ++stolen) {
    std::vector<HeldShare> mixed = fresh;
    mixed[stolen] = old[stolen];
    CHECK_FALSE(reconstructs(header, threshold, mixed));
  }
  // Nor is the old one still on the disk.
  CHECK_FALSE(running.simulation.host("u1").disk.contains(old[0].share.bytes.view().first(32)));
  CHECK(running.simulation.host("u1").disk.contains(fresh[0].share.bytes.view().first(32)));
}

TEST_CASE("T19: those who alone hear of ACTIVATE erase nothing, and the cluster goes on without its leader") {
  Running running;
  Simulation& simulation = running.simulation;
  Host& leader = simulation.await_leader();
  Host& other = simulation.host(leader.name() == "t1" ? "t2" : "t1");
  REQUIRE(running.begin(running.renewal()).empty());
  // The others die with their votes for ACTIVATE on the way, so the leader can tell only u3 and u4 that it is chosen.
  const auto has_accepted = [](Host& host) {
    return host.stored_log().entries.back().header.kind == EntryKind::activate;
  };
  REQUIRE(simulation.run_until([&] { return std::ranges::all_of(simulation.hosts, has_accepted); }));
  simulation.run_for(40us);
  // They are paused first, or the leader would drop their links before it read their votes.
  const std::array victims{&other, &simulation.host("u1"), &simulation.host("u2")};
  for (Host* host : victims) host->paused = true;
  simulation.run_for(1ms);
  for (Host* host : victims) host->kill();
  simulation.run_for(3s);
  leader.kill();

  for (const char* name : {"u3", "u4"}) {
    CHECK(simulation.host(name).charter()->epoch() == Epoch(2));
    CHECK(Running::holds_first_log(simulation.host(name)));
  }
  for (const char* name : {"u1", "u2"}) simulation.host(name).start();
  REQUIRE(simulation.host("u1").charter()->epoch() == Epoch(1));
  other.start();
  CHECK(running.call(other, {"INCR", "n"}) == "2");
  CHECK(other.charter()->epoch() == Epoch(2));
  CHECK(simulation.run_until([&] { return !Running::holds_first_log(simulation.host("u3")); }));
}

TEST_CASE("a change survives a crash at any step") {
  const std::string victims = GENERATE("leader", "everyone", "newcomer");
  std::set<Step> interrupted;
  std::set<Epoch> outcomes;
  // A simulated turn takes 10 us, and the change about a hundred of them.
  for (Duration after = 0s; outcomes.size() < 2 || after < 1200us; after += 20us) {
    CAPTURE(victims, after.count());
    REQUIRE(after < 50ms);
    Running running;
    Simulation& simulation = running.simulation;
    Host& leader = simulation.await_leader();
    Wish wish = running.renewal();
    Host& newcomer = running.replace(wish, "u2");
    REQUIRE(running.begin(wish).empty());
    simulation.run_for(after);
    interrupted.insert(leader.node().steward().details().change.step);
    for (Host& host : simulation.hosts) {
      if (victims == "everyone" || &host == (victims == "leader" ? &leader : &newcomer)) host.kill();
    }
    simulation.run_for(20ms);
    simulation.start_all();
    REQUIRE(running.call(leader, {"INCR", "n"}) == "2");
    simulation.run_for(1500ms);

    outcomes.insert(simulation.await_leader().charter()->epoch());
    if (simulation.await_leader().charter()->epoch() == Epoch(1)) running.change(wish);
    REQUIRE(running.call(leader, {"INCR", "n"}) == "3");
    REQUIRE(await_caught_up(simulation));
    REQUIRE(simulation.run_until([&] { return std::ranges::none_of(simulation.hosts, Running::holds_first_log); }));
    REQUIRE(find_disagreement(simulation).empty());
  }
  CHECK(interrupted.contains(Step::gathering));
  CHECK(interrupted.contains(Step::stopping));
  CHECK(interrupted.contains(Step::activating));
}

TEST_CASE_METHOD(Running, "a client's commands take effect once each across changes of t, quorums and members") {
  Client client = simulation.host("t2").connect();
  int count = 1;
  const auto change_under_load = [&](const Wish& wish) {
    REQUIRE(begin(wish).empty());
    while (simulation.host("t2").charter()->epoch() < wish.cluster.epoch)
      REQUIRE(simulation.call(client, {"INCR", "n"}) == std::to_string(++count));
  };
  Wish wish = renewal();
  simulation.add_newcomer(wish, 6, {.id = NodeId(7), .name = "u5", .x = 7, .provider = "u5"}).start();
  wish.cluster.threshold = 3;
  change_under_load(wish);

  REQUIRE(simulation.call(client, {"INCR", "n"}) == std::to_string(++count));
  wish = renewal();
  wish.cluster.members.erase(wish.cluster.members.begin());
  wish.controls.erase(wish.controls.begin());
  wish.cluster.threshold = 2;
  wish.cluster.quorums = {.kind = QuorumKind::grid, .columns = 3};
  change_under_load(wish);

  CHECK(simulation.call(client, {"GET", "n"}) == std::to_string(count));
  REQUIRE(await_caught_up(simulation));
  CHECK(find_disagreement(simulation).empty());
  CHECK_THAT(call(simulation.host("t1"), {"GET", "n"}), Catch::StartsWith("-NOQUORUM"));
}

TEST_CASE_METHOD(Running, "a member that was replaced while it was down is shut out, and erases its shares") {
  const std::string name = GENERATE("u1", "t2");
  Host& former = simulation.host(name);
  former.kill();
  Wish wish = renewal();
  replace(wish, name);
  change(wish);

  former.start();
  CHECK(simulation.run_until([&] { return !holds_first_log(former); }, 60s));
  CHECK(former.charter() == nullptr);
  CHECK(former.node().steward().details().membership == Membership::removed);
  wish = renewal();
  wish.cluster.members.push_back(
      {.id = NodeId(9), .name = "back", .x = 9, .provider = "back", .folder = former.member().folder});
  wish.controls.emplace_back(address_of(former.id));
  begin(wish);
  simulation.run_for(5s);
  CHECK(former.charter() == nullptr);
}

TEST_CASE_METHOD(Running, "a change whose new member never answers is given up, and clients do not wait for it") {
  Wish wish = renewal();
  replace(wish, "u1").kill();
  REQUIRE(begin(wish).empty());
  Host& leader = simulation.await_leader();
  const Instant began = simulation.clock.now();
  CHECK(call(leader, {"INCR", "n"}) == "2");
  CHECK(simulation.clock.now() - began < 10ms);
  simulation.run_for(5s);
  CHECK_THAT(leader.node().steward().details().change.problem, Catch::Contains("the new member u1 is not taking part"));
  CHECK(leader.charter()->epoch() == Epoch(1));
}

TEST_CASE_METHOD(Running, "clients wait for under a second if the new members' disks stall after STOP") {
  Wish wish = renewal();
  Host& newcomer = replace(wish, "u1");
  Host& leader = simulation.await_leader();
  REQUIRE(begin(wish).empty());
  REQUIRE(simulation.run_until([&] { return leader.node().steward().details().change.step == Step::stopping; }));
  newcomer.stall_disk(true);
  const Instant began = simulation.clock.now();
  CHECK(call(leader, {"INCR", "n"}) == "2");
  CHECK(simulation.clock.now() - began < 1s);
  CHECK(leader.charter()->epoch() == Epoch(1));
}

TEST_CASE_METHOD(Running, "an unsafe change is refused by the leader itself") {
  Wish wish = renewal();
  SECTION("a provider with t shares") {
    wish.cluster.members.back().provider = "U1";
    CHECK_THAT(begin(wish), Catch::Contains("enough to read the data"));
  }
  SECTION("quorums that do not meet") {
    wish.cluster.quorums = {.kind = QuorumKind::flexible, .q1 = 3, .q2 = 4};
    CHECK_THAT(begin(wish), Catch::Contains("Q1 + Q2 must be at least 8"));
  }
  SECTION("a member that would become trusted") {
    wish.cluster.members.back().trusted = true;
    wish.accepts_site_loss = true;
    CHECK_THAT(begin(wish), Catch::Contains("cannot change its name, id or trust"));
  }
  SECTION("a plan for another epoch") {
    ++wish.cluster.epoch;
    CHECK_THAT(begin(wish), Catch::Contains("not the one that this change was planned for"));
  }
}

TEST_CASE_METHOD(Running, "the schedule of re-sharing outlasts its leader") {
  Wish wish = renewal();
  wish.reshare_every_seconds = 10;
  change(wish);
  simulation.await_leader().kill();
  simulation.run_for(35s);
  CHECK(simulation.await_leader().charter()->epoch() == Epoch(5));
  CHECK(call(simulation.await_leader(), {"INCR", "n"}) == "2");
}

TEST_CASE_METHOD(Running, "a kit of the first epoch finds the cluster, which then returns to full strength") {
  Wish wish = renewal();
  replace(wish, "u1");
  change(wish);
  for (const char* name : {"t1", "t2", "u1"}) simulation.host(name).kill();
  Host& rescuer = simulation.add_recovered("r-1");
  rescuer.start();
  REQUIRE(call(rescuer, {"INCR", "n"}) == "2");

  wish = renewal();
  Host& first = replace(wish, "t1");
  replace(wish, "t2");
  wish.retires_recovered = true;
  change(wish);
  CHECK(rescuer.charter() == nullptr);
  rescuer.kill();
  for (const char* name : {"u2", "u3"}) simulation.host(name).kill();
  CHECK(call(first, {"INCR", "n"}) == "3");
}

TEST_CASE_METHOD(Running, "a former member that answers with a forged charter is not believed") {
  Host& former = simulation.host("u4");
  former.kill();
  Wish wish = renewal();
  replace(wish, "u4");
  change(wish);
  Charter forged = *simulation.await_leader().charter();
  ++forged.cluster.epoch;

  const auto network =
      simulation.network.open_control(former.id, {Authority::untrusted_node, "u4", former.member().folder});
  std::list<ControlChannel> callers;
  simulation.run_until([&] {
    while (std::unique_ptr<ControlStream> stream = network->accept()) {
      ControlChannel& channel = callers.emplace_back(std::move(stream));
      channel.send(Hello{.cluster = forged.cluster.id});
      channel.send(Tidings{forged, true});
      channel.flush();
    }
    return false;
  });
  CHECK(callers.size() > 2);
  CHECK(simulation.await_leader().charter()->epoch() == Epoch(2));
}

TEST_CASE_METHOD(Running, "a voter with no room for the seed erases its old log, and then catches up") {
  for (const char* key : {"a", "b", "c", "d"})
    REQUIRE(call(simulation.await_leader(), {"SET", key, std::string(MiB, 'v')}) == "OK");
  REQUIRE(await_caught_up(simulation));
  Host& cramped = simulation.host("u4");
  cramped.disk.set_capacity(cramped.disk.used_bytes() + 2 * MiB);
  change(renewal());
  CHECK_FALSE(holds_first_log(cramped));
  CHECK(find_disagreement(simulation).empty());
}

TEST_CASE("salvage falls back on the earlier epoch if the folders are too few for the latest") {
  Running running(make_cluster(2, 5));
  Simulation& simulation = running.simulation;
  if (GENERATE(false, true)) running.change(running.renewal());
  Wish wish = running.renewal();
  wish.cluster.threshold = 3;
  REQUIRE(running.begin(wish).empty());
  REQUIRE(simulation.run_until([&] { return simulation.host("u2").charter()->epoch() == wish.cluster.epoch; }));
  for (Host& host : simulation.hosts) host.kill();
  const std::vector<BlockDevice*> folders{&simulation.host("u1").disk, &simulation.host("u2").disk};
  const Salvaged salvaged = salvage(folders);
  CHECK_FALSE(salvaged.complete);
  CHECK_THAT(salvaged.shortfall, Catch::Contains("data folders of 3 voters"));
  CHECK(salvaged.state.keyspace[0].find("n")->value() == "1");
}

TEST_CASE_METHOD(Running, "salvage counts a folder that missed the last change toward its quorum") {
  simulation.host("u4").kill();
  change(renewal());
  REQUIRE(call(simulation.await_leader(), {"INCR", "n"}) == "2");
  std::vector<BlockDevice*> folders;
  for (Host& host : simulation.hosts) {
    host.kill();
    if (!host.member().trusted) folders.push_back(&host.disk);
  }
  const Salvaged salvaged = salvage(folders);
  CHECK(salvaged.complete);
  CHECK(salvaged.state.keyspace[0].find("n")->value() == "2");
}

}  // namespace sherd::sim
