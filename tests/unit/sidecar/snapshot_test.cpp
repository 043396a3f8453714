#include <catch2/catch.hpp>

#include "sidecar/state/change.hpp"
#include "tests/unit/sidecar/rig.hpp"

namespace sherd::test {
namespace {

struct Compacting : Rig {
  explicit Compacting(SidecarSettings settings = {.snapshot_after = 0, .snapshot_step = 16 * KiB}, uint64_t seed = 1)
      : Rig(std::move(settings), seed) {
    elect(t1);
  }

  void fill(size_t keys, size_t value_bytes) {
    RedisClient& client = connect(t1);
    for (size_t key = 0; key < keys; ++key) {
      exchange(client, command({"set", std::to_string(key), std::string(value_bytes, 'v')}));
    }
  }

  /// Overwrites until the leader asks to begin a snapshot, and decides nothing from there on.
  void reach_snapshot() {
    RedisClient& client = connect(t1);
    deciding = false;
    while (undecided.empty()) {
      exchange(client, command({"set", "churn", std::string(200 * KiB, 'c')}));
      decide_one();
      settle();
    }
    REQUIRE(std::holds_alternative<BeginSnapshot>(undecided.front()));
  }

  size_t bytes_from(size_t first) const {
    size_t bytes = 0;
    for (size_t index = first; index < log.size(); ++index) {
      for (const Plaintext& piece : log[index].pieces) bytes += piece.bytes.size();
    }
    return bytes;
  }

  auto proposals() const {
    return std::ranges::count_if(undecided,
                                 [](const auto& request) { return std::holds_alternative<Propose>(request); });
  }

  /// Each snapshot alone gives what the whole log gives up to its end.
  void check_snapshots() {
    sidecar::State whole(1);
    size_t applied = 0;
    for (const Snapshot& snapshot : snapshots) {
      for (; applied < snapshot.end; ++applied) sidecar::apply_change(whole, log[applied].pieces);
      REQUIRE(sidecar::starts_snapshot(log[snapshot.first].pieces));
      sidecar::State replayed(2);
      for (size_t index = snapshot.first; index < snapshot.end; ++index)
        sidecar::apply_change(replayed, log[index].pieces);
      REQUIRE(replayed == whole);
    }
    for (; applied < log.size(); ++applied) sidecar::apply_change(whole, log[applied].pieces);
    CHECK(whole == state(t1));
    CHECK(whole == state(t2));
  }
};

std::string random_write(sim::SeededRandomness& random, bool growing) {
  const std::string large_key = "large" + std::to_string(random.below(3));
  if (random.chance(0.1)) {
    std::string value(random.below(30 * KiB), 'x');
    for (size_t index = 0; index < value.size(); index += 97) value[index] = random.draw<char>();
    return command({"set", large_key, value, "get"});
  }
  if (random.chance(0.03)) return command({"del", large_key});
  if (random.chance(0.3)) return command({"incr", "n"});
  const bool adds = random.chance(growing ? 0.9 : 0.1);
  std::vector<std::string> words{adds ? "mset" : "del"};
  for (int count = 0; count < 40; ++count) {
    words.push_back(std::to_string(random.below(8000)));
    if (adds) words.emplace_back(random.below(4), 'v');
  }
  return command(words);
}

TEST_CASE("every committed snapshot replays to the whole state, whatever happens while it is taken") {
  const uint64_t seed = GENERATE(range(1U, 13U));
  CAPTURE(seed);
  sim::SeededRandomness random(seed);
  Compacting rig({.snapshot_after = 0, .snapshot_step = (1 + seed % 4) * 2 * KiB}, seed);
  std::vector<RedisClient*> clients;
  for (const NodeId node : {t1, t1, t2, t2, t3}) clients.push_back(&rig.connect(node));
  rig.deciding = false;
  for (int step = 0; step < 2500; ++step) {
    if (random.chance(0.5)) clients[random.below(clients.size())]->send(random_write(random, step % 1200 < 600));
    if (random.chance(0.004)) rig.elect(random.chance(0.5) ? t1 : t2, random.below(4));
    if (random.chance(0.002)) rig.start_over(random.chance(0.5) ? t1 : t2);
    if (!rig.undecided.empty()) rig.decide_one();
    rig.wait(100us);
  }
  rig.deciding = true;
  rig.wait(1s);
  CHECK(rig.snapshots.size() >= 2);
  rig.check_snapshots();
}

TEST_CASE_METHOD(Compacting, "a write is not repeated by a leader that knows of it only from a snapshot") {
  RedisClient& client = connect(t3);
  const std::string old(100 * KiB, 'o');
  exchange(client, command({"set", "k", old}));
  exchange(client, "get k\r\n");
  relaying = false;
  exchange(client, "incr n\r\nset k new get\r\n");
  relay_one();
  settle();
  letters.clear();
  reach_snapshot();
  deciding = relaying = true;
  settle();
  restart(t2);
  elect(t2);
  const bool as_first_answered = client.replies() == Replies{":1\r\n", bulk(old)};
  CHECK(as_first_answered);
  CHECK(ask(client, "get n") == bulk("1"));
}

TEST_CASE_METHOD(Compacting, "a snapshot goes a step at a time, lets reads pass, and ends on an idle cluster") {
  fill(2, 400 * KiB);
  reach_snapshot();
  const size_t before = snapshots.size();
  CHECK(proposals() == 1);

  RedisClient& client = connect(t1);
  ask(client, "strlen 0");
  std::swap(undecided.front(), undecided.back());
  decide_one();
  std::swap(undecided.front(), undecided.back());
  CHECK(exchange(client, "") == Replies{":409600\r\n"});

  for (int writes = 0; !undecided.empty(); decide_one(), settle()) {
    ++writes;
    if (writes % 4 == 0 && writes < 40) ask(client, "incr n");
    REQUIRE(proposals() <= 3);
    if (const auto* step = std::get_if<Propose>(&undecided.front())) REQUIRE(step->change.bytes.size() < 33 * KiB);
  }
  CHECK(snapshots.size() == before + 1);
  check_snapshots();
}

TEST_CASE("the log stays bounded under heavy overwrites, and a new leader carries on the count") {
  Compacting rig({.snapshot_after = 4 * MiB});
  std::vector<RedisClient*> clients(20);
  for (RedisClient*& client : clients) client = &rig.connect(t1);
  for (size_t round = 0; round < 30; ++round) {
    for (size_t key = 0; key < clients.size(); ++key) {
      clients[key]->send(command({"set", std::to_string(key), std::string(100 * KiB, 'v')}));
    }
    rig.settle();
    rig.restart(t2);
    rig.elect(t2);
    rig.elect(t1);
    REQUIRE(rig.bytes_from(rig.snapshots.empty() ? 0 : rig.snapshots.back().first) < 9 * MiB);
  }
  CHECK(rig.snapshots.size() <= 10);
  rig.check_snapshots();
}

TEST_CASE_METHOD(Compacting, "a snapshot copies as much as clients write, without waiting for commits") {
  fill(20, 100 * KiB);
  reach_snapshot();
  exchange(connect(t1), command({"set", "large", std::string(MiB, 'x')}));
  const auto steps = proposals() - 1;
  CHECK(steps >= 30);
  CHECK(steps <= 66);
}

TEST_CASE_METHOD(Compacting, "a node that starts over has no state to show until the snapshot ends") {
  fill(20, 100 * KiB);
  rings(t2).events.push(StartOver{});
  step(t2);
  CHECK(sidecar(t2).committed_state() == nullptr);
  // The old keys are freed over several turns.
  CHECK(step(t2));
  CHECK_THAT(ask(connect(t2), "info memory"), Catch::Contains("used_memory:0\r\n"));
  reach_snapshot();
  deciding = true;
  settle();
  check_snapshots();
}

TEST_CASE_METHOD(Compacting, "with full disks, writes are refused at once and reads are served") {
  RedisClient& client = connect(GENERATE(t1, t2));
  fill(9, MiB);
  ask(client, "set a 1");
  tell_of_space(true);
  const size_t logged = log.size();
  const Replies replies = exchange(client, "get a\r\nincr a\r\ndel a\r\nget a\r\nping\r\nset b 1\r\nexists b\r\n");
  CHECK(codes(replies) == Replies{"$1", "-NOQUORUM", "-NOQUORUM", "$1", "+PONG", "-NOQUORUM", ":0"});
  CHECK_THAT(replies.at(1), Catch::Contains("disks") && Catch::Contains("full"));
  CHECK(log.size() == logged);

  restart(t3);
  inform(t3);
  RedisClient& newcomer = connect(t3);
  CHECK(ask(newcomer, "incr a") == replies.at(1));
  CHECK(log.size() == logged + 1);
  tell_of_space(false);
  CHECK(ask(newcomer, "incr a") == ":2\r\n");
  CHECK(ask(client, "incr a") == ":3\r\n");
}

TEST_CASE_METHOD(Compacting, "with full disks, a write that may have run is never said not to have") {
  const size_t recovered = GENERATE(0U, 1U);
  RedisClient& client = connect(t3);
  deciding = false;
  ask(client, "incr n");
  promote(t2, recovered);
  tell_of_space(true);
  inform(t1);
  inform(t3);
  deciding = true;
  wait(5s);
  CHECK(codes(client.replies()) == Replies{recovered == 1 ? ":1" : "-UNCERTAIN"});
}

TEST_CASE("with full disks, a snapshot begins only if it is small and frees more than it takes") {
  const auto [keys, rounds, expected] = GENERATE(table<size_t, int, size_t>({{2, 3, 1}, {2, 1, 0}, {9, 2, 0}}));
  Compacting rig(SidecarSettings{});
  for (int round = 0; round < rounds; ++round) rig.fill(keys, MiB);
  rig.tell_of_space(true);
  rig.settle();
  CHECK(rig.snapshots.size() == expected);
}

TEST_CASE("with full disks, a snapshot goes on only if little of it is left") {
  const size_t keys = GENERATE(2U, 10U);
  Compacting rig({.snapshot_after = 0});
  rig.fill(keys, MiB);
  rig.reach_snapshot();
  const size_t before = rig.snapshots.size();
  rig.tell_of_space(true);
  rig.deciding = true;
  rig.settle();
  CHECK(rig.snapshots.size() == before + (keys == 2 ? 1 : 0));
  rig.tell_of_space(false);
  rig.settle();
  CHECK(rig.snapshots.size() == before + 1);
  rig.check_snapshots();
}

}  // namespace
}  // namespace sherd::test
