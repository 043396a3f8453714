#include <catch2/catch.hpp>

#include "tests/unit/sidecar/rig.hpp"

namespace sherd::test {
namespace {

std::string repeat(const std::string& bytes, size_t count) {
  std::string all;
  while (count-- != 0) all += bytes;
  return all;
}

struct Served : Rig {
  explicit Served(SidecarSettings settings = {}) : Rig(std::move(settings)) { elect(t1); }
};

TEST_CASE_METHOD(Served, "malformed input gets the earlier replies, an error and a close") {
  RedisClient& client = connect(t2);
  CHECK(exchange(client, "incr n\r\nping\r\nincr n\r\n*1\r\n+x\r\nincr n\r\n") ==
        Replies{":1\r\n", "+PONG\r\n", ":2\r\n", "-ERR Protocol error: expected '$', got '+'\r\n"});
  CHECK(client.closed());
  CHECK(ask(connect(t1), "get n") == bulk("2"));
}

TEST_CASE_METHOD(Served, "nothing runs after QUIT, or after the start of an HTTP request") {
  RedisClient& quitter = connect(t1);
  CHECK(codes(exchange(quitter, "incr n\r\nquit\r\nincr n\r\n")) == Replies{":1", "+OK"});
  CHECK(quitter.closed());
  RedisClient& browser = connect(t1);
  CHECK(codes(exchange(browser, "POST / HTTP/1.1\r\nHost: localhost\r\n\r\nincr n\r\n")) == Replies{"-ERR"});
  CHECK(browser.closed());
  CHECK(ask(connect(t1), "get n") == bulk("1"));
}

TEST_CASE_METHOD(Served, "a client that reads only after sending an oversized value sees the error") {
  RedisClient& client = connect(t1);
  client.reading = false;
  client.send("*3\r\n$3\r\nset\r\n$1\r\nk\r\n$67108865\r\n");
  for (int part = 0; part < 5; ++part) {
    client.send(std::string(MiB, 'x'));
    wait(300ms);
    REQUIRE(client.unsent() == 0);
    REQUIRE_FALSE(client.closed());
  }
  client.reading = true;
  wait(1s);
  CHECK(client.replies() == Replies{"-ERR Protocol error: invalid bulk length: the limit is 67108864 bytes\r\n"});
  CHECK(client.closed());
}

TEST_CASE("a client that has not authenticated may cost little") {
  Served rig({.password = "secret"});
  const std::string large = command({"set", "a", std::string(limits::unauthenticated_command_bytes, 'x')});
  CHECK_THAT(rig.exchange(rig.connect(t1), large).at(0), Catch::Contains("the limit is 16384 bytes"));
  CHECK(codes(rig.exchange(rig.connect(t1), "auth secret\r\n" + large)) == Replies{"+OK", "+OK"});

  RedisClient& deaf = rig.connect(t1);
  deaf.reading = false;
  rig.exchange(deaf, repeat("ping\r\n", 100'000));
  CHECK(deaf.unsent() != 0);
}

TEST_CASE_METHOD(Served, "a half-closed client gets its replies") {
  RedisClient& client = connect(t2);
  deciding = false;
  client.send("incr n\r\nping\r\nincr n\r\n*2\r\n$4\r\nincr");
  client.pump();
  client.stop_sending();
  settle();
  CHECK_FALSE(client.closed());
  deciding = true;
  settle();
  CHECK(codes(client.replies()) == Replies{":1", "+PONG", ":2"});
  CHECK(client.closed());
}

TEST_CASE_METHOD(Served, "a client may vanish while its request is outstanding") {
  const auto wire = std::make_shared<sim::Wire>();
  deciding = false;
  exchange(connect(t1, wire), "incr n\r\n");
  wire->cut("connection reset");
  settle();
  CHECK(sidecar(t1).deadline() == never);
  deciding = true;
  CHECK(ask(connect(t1), "incr n") == ":2\r\n");
  CHECK_THAT(ask(connect(t1), "info clients"), Catch::Contains("connected_clients:2\r\n"));
}

TEST_CASE_METHOD(Served, "a long pipeline may be written before anything is read") {
  RedisClient& client = connect(t2);
  client.reading = false;
  const std::string value(1000, 'v');
  exchange(client, repeat(command({"set", "k", value, "get"}), 8000));
  CHECK(client.unsent() == 0);
  client.reading = true;
  const Replies replies = exchange(client, "");
  CHECK(replies.size() == 8000);
  CHECK(std::ranges::count(replies, bulk(value)) == 7999);
}

TEST_CASE_METHOD(Served, "a client that does not read is held back, and delays nobody") {
  RedisClient& slow = connect(t1);
  RedisClient& other = connect(t1);
  exchange(other, command({"set", "big", std::string(MiB, 'x')}));
  slow.reading = false;
  exchange(slow, repeat("get big\r\nincr n\r\n", 70));
  CHECK(ask(other, "get n") == bulk("64"));
  wait(1min);
  slow.reading = true;
  const Replies replies = exchange(slow, "");
  CHECK(replies.size() == 140);
  CHECK(replies.back() == ":70\r\n");
}

TEST_CASE("connections past the limit are told so") {
  Served rig({.max_connections = 1});
  RedisClient& first = rig.connect(t1);
  RedisClient& second = rig.connect(t1);
  CHECK(rig.exchange(second, "") == Replies{"-ERR max number of clients reached\r\n"});
  CHECK(second.closed());
  rig.ask(first, "quit");
  CHECK(rig.ask(rig.connect(t1), "ping") == "+PONG\r\n");
}

TEST_CASE_METHOD(Served, "more clients than one turn serves are all answered, and then the node is idle") {
  std::vector<RedisClient*> clients;
  for (int index = 0; index < 1500; ++index) {
    clients.push_back(&connect(t2));
    clients.back()->send("incr n\r\n");
  }
  settle();
  CHECK(std::ranges::all_of(clients, [](RedisClient* client) { return client->replies().size() == 1; }));
  CHECK(ask(*clients[0], "get n") == bulk("1500"));
  for (const NodeId node : {t1, t2, t3}) {
    CHECK_FALSE(step(node));
    CHECK(sidecar(node).deadline() == never);
  }
}

TEST_CASE_METHOD(Served, "the largest value passes through a follower, and larger commands and replies do not") {
  RedisClient& client = connect(t2);
  std::string value(limits::value_bytes, 'x');
  for (size_t index = 0; index < value.size(); index += 4093) value[index] = static_cast<char>(index);
  CHECK(exchange(client, command({"set", "big", value})) == Replies{"+OK\r\n"});
  CHECK(state(t1) == state(t2));
  const bool same = ask(client, "get big") == bulk(value);
  CHECK(same);
  CHECK(ask(client, "mget big big") ==
        "-ERR reply is too big: the limit is 134217728 bytes; ask for less. Nothing was changed\r\n");
  CHECK(exchange(client, "*5\r\n" + bulk("mset") + bulk("a") + bulk(value) + bulk("b") + "$67108864\r\n") ==
        Replies{"-ERR Protocol error: too big command: the limit is 134217728 bytes\r\n"});
}

}  // namespace
}  // namespace sherd::test
