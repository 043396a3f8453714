#include <catch2/catch.hpp>

#include "base/error.hpp"
#include "sidecar/command_list.hpp"
#include "sidecar/messages.hpp"
#include "tests/unit/sidecar/rig.hpp"

namespace sherd::test {
namespace {

/// t1 leads, and every node has its session.
struct Led : Rig {
  explicit Led(SidecarSettings settings = {}) : Rig(std::move(settings)) { elect(t1); }

  std::string read(const std::string& key) { return ask(connect(ballot().node), "get " + key); }

  /// Makes the log end `node`'s session, as a registration delayed from its previous process would.
  void end_session_of(NodeId node) {
    rings(t1).relay_in.push(Relayed{node, sidecar::encode_message(sidecar::Register{{42}})});
    settle();
  }

  size_t logged_bytes() const {
    size_t bytes = 0;
    for (const Committed& committed : log) {
      for (const Plaintext& piece : committed.pieces) bytes += piece.bytes.size();
    }
    return bytes;
  }
};

TEST_CASE_METHOD(Led, "every trusted node serves, and a store-only one keeps nothing") {
  CHECK(ask(connect(t1), "incr n") == ":1\r\n");
  CHECK(ask(connect(t2), "incr n") == ":2\r\n");
  CHECK(ask(connect(t3), "incr n") == ":3\r\n");
  CHECK(state(t1) == state(t2));
  CHECK(sidecar(t2).applied() == log.back().id);
  CHECK_THAT(ask(connect(t3), "info memory"), Catch::Contains("used_memory:0\r\n"));
  restart(t2);
  elect(t2);
  CHECK(read("n") == bulk("3"));
}

TEST_CASE_METHOD(Led, "a reply waits for its commit, and a read for its confirmation") {
  RedisClient& client = connect(t1);
  deciding = false;
  CHECK(ask(client, "set a 1").empty());
  CHECK(sidecar(t1).committed_state() == nullptr);
  decide_one();
  CHECK(exchange(client, "") == Replies{"+OK\r\n"});

  CHECK(ask(client, "get a").empty());
  const auto confirm = std::get<Confirm>(undecided.at(0));
  rings(t1).events.push(Confirmed{confirm.ballot, confirm.ticket - 1});
  rings(t1).events.push(Confirmed{Ballot{9, t1}, confirm.ticket});
  CHECK(exchange(client, "").empty());
  decide_one();
  CHECK(exchange(client, "") == Replies{bulk("1")});
}

TEST_CASE_METHOD(Led, "a confirmed read still waits for the write that it saw") {
  RedisClient& reader = connect(t1);
  deciding = false;
  ask(connect(t1), "set a 1");
  ask(reader, "get a");
  std::swap(undecided.at(0), undecided.at(1));
  decide_one();
  CHECK(exchange(reader, "").empty());
  decide_one();
  CHECK(exchange(reader, "") == Replies{bulk("1")});
}

TEST_CASE_METHOD(Led, "the commit of a later write confirms a read") {
  RedisClient& reader = connect(t1);
  deciding = false;
  ask(reader, "get a");
  ask(connect(t1), "set a 1");
  undecided.pop_front();
  decide_one();
  CHECK(exchange(reader, "") == Replies{"$-1\r\n"});
}

TEST_CASE_METHOD(Led, "a leader that does not know it is deposed gives no stale read") {
  RedisClient& stale = connect(t1);
  ask(stale, "set a old");
  promote(t2);
  CHECK(ask(connect(t2), "set a new") == "+OK\r\n");
  CHECK(ask(stale, "get a").empty());
  inform(t1);
  CHECK(exchange(stale, "") == Replies{bulk("new")});
}

TEST_CASE("batches close while the pipeline has room, and otherwise grow") {
  Led rig({.pipeline_depth = 2});
  rig.deciding = false;
  for (int client = 0; client < 10; ++client) rig.ask(rig.connect(t1), "incr n");
  CHECK(rig.undecided.size() == 2);
  rig.decide_one();
  rig.settle();
  CHECK(rig.undecided.size() == 2);

  // Large batches go beyond the depth, up to 4 MiB. The rest wait their turn.
  std::vector<RedisClient*> clients;
  for (char letter = 'a'; letter <= 'h'; ++letter) {
    clients.push_back(&rig.connect(t1));
    rig.exchange(*clients.back(), command({"set", "big", std::string(MiB, letter)}));
  }
  CHECK(rig.undecided.size() == 6);
  rig.deciding = true;
  rig.settle();
  for (RedisClient* client : clients) CHECK(client->replies() == Replies{"+OK\r\n"});
  CHECK(rig.state(t2).keyspace[0].find("big")->value().front() == 'h');
  CHECK(rig.read("n") == bulk("10"));
}

TEST_CASE_METHOD(Led, "a write counts once through a failover, whether or not its first proposal is chosen") {
  const NodeId origin = GENERATE(t1, t2, t3);
  const NodeId successor = GENERATE(t1, t2);
  const size_t recovered = GENERATE(0U, 1U);
  CAPTURE(origin.value, successor.value, recovered);
  RedisClient& client = connect(origin);
  ask(client, "mset n 10 doomed 1");
  deciding = false;
  CHECK(exchange(client, "incr n\r\ndel doomed\r\nset fresh 1 nx\r\n").empty());
  deciding = true;
  elect(successor, recovered);
  CHECK(codes(client.replies()) == Replies{":11", ":1", "+OK"});
  CHECK(read("n") == bulk("11"));
  CHECK(state(t1) == state(t2));
}

TEST_CASE_METHOD(Led, "a write that changed nothing does not run again when it would") {
  RedisClient& client = connect(t3);
  deciding = false;
  ask(client, "set a late xx");
  ask(connect(t1), "set a first");
  deciding = true;
  elect(t2, 2);
  CHECK(client.replies() == Replies{"$-1\r\n"});
  CHECK(read("a") == bulk("first"));
}

TEST_CASE_METHOD(Led, "T16: a forwarded write whose retry finds no quorum is UNCERTAIN, and is then recovered") {
  RedisClient& client = connect(t2);
  deciding = false;
  ask(client, "incr n");
  restart(t1);
  // The retry reaches a node that refuses it, which says nothing about the first attempt.
  rings(t2).events.push(Following{Ballot{5, t1}});
  wait(4999ms);
  CHECK(client.replies().empty());
  wait(1ms);
  CHECK(codes(client.replies()) == Replies{"-UNCERTAIN"});
  deciding = true;
  elect(t2, 1);
  CHECK(ask(client, "get n") == bulk("1"));
}

TEST_CASE_METHOD(Led, "a write that was never sent, or always refused, gets NOQUORUM and never applies") {
  RedisClient& client = connect(t2);
  lose_quorum();
  if (GENERATE(false, true)) rings(t2).events.push(Following{Ballot{5, t1}});
  CHECK(codes(exchange(client, "ping\r\nincr n\r\nget n\r\n")) == Replies{"+PONG"});
  wait(5s);
  CHECK(codes(client.replies()) == Replies{"-NOQUORUM", "-NOQUORUM"});
  elect(t1);
  CHECK(ask(client, "get n") == "$-1\r\n");
}

TEST_CASE_METHOD(Led, "a failed pipeline is answered within one deadline, and only its sent writes are UNCERTAIN") {
  RedisClient& client = connect(t1);
  deciding = false;
  exchange(client, "get a\r\nincr a\r\nping\r\nincr b\r\n");
  wait(1s);
  exchange(client, "ping\r\nincr c\r\nincr ");
  lose_quorum();
  wait(4s);
  CHECK(codes(client.replies()) == Replies{"-NOQUORUM", "-UNCERTAIN", "+PONG", "-NOQUORUM", "+PONG", "-NOQUORUM"});
  deciding = true;
  elect(t2);
  CHECK(codes(exchange(client, "d\r\ndbsize\r\n")) == Replies{":1", ":1"});
}

TEST_CASE_METHOD(Led, "a request is retried until the new leader begins to serve") {
  lose_quorum();
  rings(t3).events.push(Following{Ballot{2, t2}});
  RedisClient& client = connect(t3);
  ask(client, "incr n");
  wait(50ms);
  promote(t2);
  wait(200ms);
  CHECK(client.replies() == Replies{":1\r\n"});
}

TEST_CASE_METHOD(Led, "a lost request or a lost answer is sent again") {
  RedisClient& client = connect(t2);
  relaying = false;
  ask(client, "incr n");
  if (GENERATE(false, true)) relay_one();
  settle();
  lose_one();
  relaying = true;
  wait(100ms);
  CHECK(client.replies() == Replies{":1\r\n"});
  CHECK(read("n") == bulk("1"));
}

TEST_CASE_METHOD(Led, "a duplicate waits for its original, and one from long ago does nothing") {
  RedisClient& client = connect(t2);
  deciding = relaying = false;
  ask(client, "incr n");
  const Letter original = letters.at(0);
  letters.push_back(original);
  relaying = true;
  CHECK(exchange(client, "").empty());
  deciding = true;
  CHECK(exchange(client, "") == Replies{":1\r\n"});

  CHECK(ask(client, "incr n") == ":2\r\n");
  CHECK(state(t1).sessions.find(sidecar::SessionNumber(2))->outcomes.size() == 1);
  letters.push_back(original);
  settle();
  CHECK(read("n") == bulk("2"));

  end_session_of(t2);
  ask(client, "incr n");
  wait(100ms);
  CHECK(client.replies() == Replies{":3\r\n"});
  letters.push_back(original);
  settle();
  CHECK(read("n") == bulk("3"));
}

TEST_CASE_METHOD(Led, "a write that may have run is not retried under a new session") {
  RedisClient& client = connect(t2);
  relaying = false;
  ask(client, "incr n");
  relay_one();
  settle();
  lose_one();
  end_session_of(t2);
  relaying = true;
  wait(100ms);
  CHECK(codes(client.replies()) == Replies{"-UNCERTAIN"});
  CHECK(ask(client, "incr n") == ":2\r\n");
}

TEST_CASE_METHOD(Led, "a restarted node ignores answers meant for its previous process") {
  relaying = false;
  ask(connect(t2), "incr n");
  relay_one();
  settle();
  restart(t2);
  inform(t2);
  RedisClient& client = connect(t2);
  ask(client, "incr n");
  relaying = true;
  CHECK(exchange(client, "") == Replies{":2\r\n"});
}

TEST_CASE_METHOD(Led, "large read replies stay out of the log, and the pipeline keeps its order") {
  RedisClient& client = connect(t2);
  const std::string value(600 * KiB, 'v');
  exchange(client, command({"set", "big", value}));
  const size_t before = logged_bytes();
  deciding = false;
  exchange(client, "incr n\r\nget big\r\nget big\r\nget big\r\nget n\r\nincr n\r\nget big\r\nping\r\n");
  deciding = true;
  elect(t2, GENERATE(0U, 1U));
  const Replies expected{":1\r\n",  bulk(value), bulk(value), bulk(value),
                         bulk("1"), ":2\r\n",    bulk(value), "+PONG\r\n"};
  const bool in_order = client.replies() == expected;
  CHECK(in_order);
  CHECK(codes(exchange(client, "get big\r\nincr n\r\n")) == Replies{"$614400", ":3"});
  CHECK(logged_bytes() - before < KiB);
}

TEST_CASE_METHOD(Led, "commands that a partial execution left over are NOQUORUM if they were never sent again") {
  RedisClient& client = connect(t1);
  exchange(client, command({"set", "big", std::string(100 * KiB, 'v')}));
  deciding = false;
  exchange(client, "incr a\r\nget big\r\nincr b\r\n");
  decide_one();
  wait(5s);
  CHECK(codes(client.replies()) == Replies{":1", "-NOQUORUM", "-NOQUORUM"});
}

TEST_CASE_METHOD(Led, "a damaged change stops the node") {
  deciding = false;
  ask(connect(t1), "set a 1");
  const Bytes change = std::get<Propose>(undecided.at(0)).change.bytes;
  const NodeId node = GENERATE(t1, t2);
  rings(node).events.push(Committed{.pieces = {{change.slice(0, change.size() - 1)}}});
  CHECK_THROWS_AS(step(node), Error);
  CHECK(state(t2).keyspace.size() == 0);
}

TEST_CASE_METHOD(Led, "relayed messages that are malformed, or from an untrusted node, are counted and dropped") {
  Buffer commands;
  sidecar::append_command(commands, std::vector<std::string_view>{"set", "a", "1"});
  sidecar::Request request{.sequence = sidecar::Sequence(1), .commands = Bytes(std::move(commands))};
  const Plaintext whole = sidecar::encode_message(request);
  rings(t1).relay_in.push(Relayed{u1, whole});
  rings(t1).relay_in.push(Relayed{t2, {whole.bytes.slice(0, whole.bytes.size() - 1)}});
  // Well formed, but a write without a session.
  rings(t1).relay_in.push(Relayed{t2, whole});
  request.commands = request.commands.slice(0, request.commands.size() - 1);
  rings(t1).relay_in.push(Relayed{t2, sidecar::encode_message(request)});
  CHECK_THAT(ask(connect(t1), "info sherd"), Catch::Contains("sherd_dropped_messages:3\r\n"));
  CHECK(read("a") == "$-1\r\n");
}

TEST_CASE_METHOD(Led, "commands are never forwarded to an untrusted node") {
  relaying = false;
  rings(t2).events.push(Following{Ballot{5, u1}});
  ask(connect(t2), "set a 1");
  CHECK(letters.empty());
}

}  // namespace
}  // namespace sherd::test
