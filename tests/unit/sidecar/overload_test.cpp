#include <catch2/catch.hpp>

#include "sidecar/messages.hpp"
#include "tests/unit/sidecar/rig.hpp"

namespace sherd::test {
namespace {

struct Crowded : Rig {
  explicit Crowded(size_t client_memory = 4 * MiB) : Rig({.client_memory = client_memory}) {
    elect(t1);
    exchange(connect(t1), command({"set", "big", value}));
  }

  std::vector<RedisClient*> crowd(NodeId node, size_t count, std::string_view bytes, bool reading = true) {
    std::vector<RedisClient*> clients(count);
    for (RedisClient*& client : clients) {
      client = &connect(node);
      client->reading = reading;
      client->send(bytes);
    }
    return clients;
  }

  size_t bytes_in_letters() const {
    size_t bytes = 0;
    for (const Letter& letter : letters) bytes += letter.relayed.message.bytes.size();
    return bytes;
  }

  const std::string value = std::string(MiB, 'v');
};

TEST_CASE_METHOD(Crowded, "clients that do not read share one budget, hold up no small command, and are closed") {
  const NodeId node = GENERATE(t1, t2);
  crowd(node, 30, "get big\r\nincr n\r\n", false);
  RedisClient& small = connect(node);
  settle();
  // Those whose reply was built are held back before their next command.
  CHECK(ask(small, "get n") == "$-1\r\n");
  CHECK(ask(small, "set a 1") == "+OK\r\n");
  std::string pipeline;
  for (int count = 0; count < 5000; ++count) pipeline += "incr m\r\n";
  CHECK(exchange(small, pipeline).size() == 5000);

  RedisClient& large = connect(node);
  CHECK(ask(large, "get big").empty());
  wait(1900ms);
  CHECK_THAT(ask(small, "info clients"), Catch::Contains(node == t1 ? "clients:33\r\n" : "clients:32\r\n"));
  wait(1min);
  const bool served = large.replies() == Replies{bulk(value)};
  CHECK(served);
  CHECK_FALSE(small.closed());
  CHECK(sidecar(node).deadline() == never);
}

TEST_CASE_METHOD(Crowded, "halves of commands share one budget, and are closed when others need it") {
  const std::string whole = command({"set", "k", value + value});
  const auto halves = crowd(t1, 30, whole.substr(0, MiB));
  settle();
  size_t unsent = 0;
  for (const RedisClient* client : halves) unsent += client->unsent();
  // Each wire holds 256 KiB.
  CHECK(30 * MiB - unsent < 30 * 256 * KiB + 6 * MiB);
  CHECK(ask(connect(t1), "incr n") == ":1\r\n");

  RedisClient& honest = connect(t1);
  honest.send(whole);
  wait(2min);
  CHECK(honest.replies() == Replies{"+OK\r\n"});
  CHECK(std::ranges::count_if(halves, &RedisClient::closed) >= 26);
}

TEST_CASE("large commands and replies take turns, however small the budget, and nobody is closed") {
  Crowded rig(GENERATE(1U, 100 * KiB, 4 * MiB));
  const NodeId node = GENERATE(t1, t2);
  const std::string commands = command({"set", "big", rig.value, "get"}) + command({"echo", rig.value}) + "get big\r\n";
  const auto clients = rig.crowd(node, 8, commands);
  rig.settle();
  for (RedisClient* client : clients) {
    const bool served = client->replies() == Replies(3, bulk(rig.value));
    CHECK(served);
  }
}

TEST_CASE("a client that reads slowly but steadily is not closed") {
  Crowded rig(1);
  const auto clients = rig.crowd(t1, 2, "get big\r\n", false);
  for (int second = 0; second < 12; ++second) {
    rig.wait(1s);
    for (RedisClient* client : clients) {
      client->reading = true;
      client->pump();
      client->reading = false;
    }
  }
  for (RedisClient* client : clients) CHECK(client->replies().size() == 1);
}

TEST_CASE("little is on its way to or from a slow follower at once, and everything arrives") {
  Crowded rig(GiB);
  const bool writing = GENERATE(false, true);
  rig.relaying = false;
  const auto clients = rig.crowd(t2, 60, writing ? command({"set", "big", rig.value}) : "get big\r\n");
  for (rig.settle(); !rig.letters.empty(); rig.settle()) {
    REQUIRE(rig.bytes_in_letters() < 35 * MiB);
    for (size_t count = rig.letters.size(); count != 0; --count) rig.relay_one();
    rig.now += 1s;
  }
  for (RedisClient* client : clients) CHECK(codes(client->replies()) == Replies{writing ? "+OK" : "$1048576"});
}

TEST_CASE("without a quorum, large commands that wait their turn fail within one deadline") {
  Crowded rig(GiB);
  rig.lose_quorum();
  const auto clients = rig.crowd(t2, 40, command({"set", "big", rig.value}));
  rig.wait(5s);
  for (RedisClient* client : clients) CHECK(codes(client->replies()) == Replies{"-NOQUORUM"});
}

TEST_CASE("after a loss, requests are not sent again until the relay has cleared") {
  Crowded rig(GiB);
  rig.relaying = false;
  const auto clients = rig.crowd(t2, 4, command({"set", "big", rig.value}));
  rig.settle();
  rig.lose_one();
  const size_t queued = rig.bytes_in_letters();
  rig.wait(1s);
  CHECK(rig.bytes_in_letters() < queued + KiB);

  rig.relaying = true;
  rig.settle();
  for (RedisClient* client : clients) CHECK(client->replies() == Replies{"+OK\r\n"});
}

}  // namespace
}  // namespace sherd::test
