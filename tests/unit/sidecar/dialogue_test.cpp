// Transactions, subscriptions, blocked commands and expiry, where they meet changes of leader and lost messages.
#include <catch2/catch.hpp>

#include "sidecar/blocking.hpp"
#include "tests/unit/sidecar/rig.hpp"

namespace sherd::test {
namespace {

const std::string ok = "+OK\r\n";
const std::string queued = "+QUEUED\r\n";
const std::string null_array = "*-1\r\n";

std::string confirmation(const std::string& verb, const std::string& name, int count) {
  return "*3\r\n" + bulk(verb) + bulk(name) + ":" + std::to_string(count) + "\r\n";
}

std::string message(const std::string& channel, const std::string& text) { return command({"message", channel, text}); }

struct Led : Rig {
  explicit Led(SidecarSettings settings = {}) : Rig(std::move(settings)) { elect(t1); }

  size_t records(NodeId node, sidecar::DatabaseId database) { return state(node).keyspace[database].size(); }
  Replies heard(RedisClient& client) { return exchange(client, ""); }
};

TEST_CASE_METHOD(Led, "a transaction is one change, and its SELECT outlasts it") {
  RedisClient& client = connect(GENERATE(t1, t2, t3));
  const size_t before = log.size();
  CHECK(exchange(client, "multi\r\nset a 1\r\nselect 1\r\nclient setname me\r\nincrby a x\r\nincr a\r\nexec\r\n")
            .back() == "*5\r\n+OK\r\n+OK\r\n+OK\r\n-ERR value is not an integer or out of range\r\n:1\r\n");
  CHECK(log.size() == before + 1);
  CHECK(ask(client, "incr a") == ":2\r\n");
  CHECK(ask(client, "multi\r\nget a\r\nping\r\nexec") == ok + queued + queued + "*2\r\n" + bulk("2") + "+PONG\r\n");
  CHECK(log.size() == before + 2);
  CHECK(codes(exchange(client, "multi\r\nincr a\r\nnonsense\r\nexec\r\nexec\r\nmulti\r\nsubscribe c\r\nexec\r\n")) ==
        Replies{"+OK", "+QUEUED", "-ERR", "-EXECABORT", "-ERR", "+OK", "-ERR", "-EXECABORT"});
  CHECK(ask(client, "get a") == bulk("2"));
  CHECK(codes(exchange(client, "@exec x\r\n")) == Replies{"-ERR"});
}

TEST_CASE_METHOD(Led, "a watch outlives its leader, and sees a key that came and went") {
  RedisClient& watcher = connect(t3);
  RedisClient& other = connect(t2);
  const bool touched = GENERATE(false, true);
  REQUIRE(ask(watcher, "watch k") == ok);
  ask(other, touched ? "set k 1\r\ndel k" : "set j 1\r\ndel k\r\nselect 1\r\nset k 1");
  restart(t1);
  elect(t2);
  REQUIRE(ask(watcher, "watch k") == ok);
  CHECK(exchange(watcher, "multi\r\nincr n\r\nexec\r\n").back() == (touched ? null_array : "*1\r\n:1\r\n"));
  CHECK(records(t2, sidecar::records::watches) == 0);
}

TEST_CASE_METHOD(Led, "a watch that failed lets no transaction pass") {
  RedisClient& client = connect(t2);
  REQUIRE(ask(client, "watch a") == ok);
  lose_quorum();
  client.send("watch b\r\n");
  wait(6s);
  REQUIRE(codes(client.replies()) == Replies{"-NOQUORUM"});
  elect(t1);
  CHECK(exchange(client, "multi\r\nincr n\r\nexec\r\n").back() == null_array);
  CHECK(exchange(client, "watch a\r\nmulti\r\nincr n\r\nexec\r\n").back() == "*1\r\n:1\r\n");
}

TEST_CASE_METHOD(Led, "a transaction that is resent to a new leader runs once") {
  RedisClient& client = connect(t3);
  REQUIRE(ask(client, "watch n") == ok);
  deciding = false;
  CHECK(exchange(client, "multi\r\nincr n\r\nincr n\r\nexec\r\n").size() == 3);
  deciding = true;
  elect(t2, GENERATE(0U, 1U));
  CHECK(client.replies() == Replies{"*2\r\n:1\r\n:2\r\n"});
  CHECK(ask(client, "get n") == bulk("2"));
}

TEST_CASE_METHOD(Led, "watches and subscriptions go with their connection, or their node") {
  RedisClient& client = connect(t2);
  ask(client, "watch a b\r\npsubscribe p*\r\nsubscribe c");
  REQUIRE(records(t1, sidecar::records::watches) == 3);
  const int way = GENERATE(0, 1, 2);
  if (way == 0) ask(client, "reset");
  if (way == 1) ask(client, "quit");
  if (way == 2) restart(t2);
  inform(t2);
  settle();
  CHECK(ask(connect(t1), "pubsub numpat\r\npublish p x\r\npublish c x") == ":0\r\n:0\r\n:0\r\n");
  CHECK(records(t1, sidecar::records::watches) == 0);
  CHECK(records(t1, sidecar::records::subscriptions) == 0);
}

TEST_CASE("what connections keep between commands is bounded, and holds up nobody") {
  Led rig({.client_memory = MiB});
  const std::string name(50 * KiB, 'n');
  const std::string verb = GENERATE("watch", "subscribe", "exists");
  RedisClient& hoarder = rig.connect(t2);
  if (verb == "exists") rig.ask(hoarder, "multi");
  size_t kept = 0;
  while (kept < 100 &&
         !rig.exchange(hoarder, command({verb, name + std::to_string(kept)})).at(0).starts_with("-ERR no room")) {
    ++kept;
  }
  CHECK(kept > 3);
  CHECK(kept < 12);
  RedisClient& other = rig.connect(t2);
  CHECK(rig.exchange(other, command({"set", "k", std::string(2 * MiB, 'v')})) == Replies{ok});
  CHECK(rig.exchange(other, "watch k\r\nmulti\r\ndel k\r\nexec\r\n").back() == "*1\r\n:1\r\n");
}

TEST_CASE_METHOD(Led, "every node's subscribers get each message once, in order") {
  std::vector<RedisClient*> listeners;
  for (const NodeId node : {t1, t2, t3}) {
    listeners.push_back(&connect(node));
    REQUIRE(ask(*listeners.back(), "subscribe c") == confirmation("subscribe", "c", 1));
  }
  CHECK(ask(connect(t3), "publish c one\r\npublish d none\r\npublish c two") == ":3\r\n:0\r\n:3\r\n");
  for (RedisClient* listener : listeners) CHECK(heard(*listener) == Replies{message("c", "one"), message("c", "two")});
  CHECK(codes(exchange(*listeners[0], "get k\r\nping\r\n")) == Replies{"-ERR", "*2"});

  deciding = false;
  RedisClient& publisher = connect(t2);
  CHECK(ask(publisher, "publish c three") == "");
  CHECK(heard(*listeners[0]).empty());
  deciding = true;
  const size_t recovered = GENERATE(0U, 1U);
  elect(t2, recovered);
  CHECK(publisher.replies().size() == 1);
  CHECK(heard(*listeners[0]) == Replies{message("c", "three")});
  CHECK(heard(*listeners[1]) == Replies{message("c", "three")});
  // A store-only node cannot know what it missed.
  CHECK(listeners[2]->closed());
}

TEST_CASE_METHOD(Led, "a node that lags confirms a subscription only among the messages around it") {
  RedisClient& listener = connect(t2);
  RedisClient& publisher = connect(t1);
  lagging = t2;
  CHECK(ask(publisher, "publish c before") == ":0\r\n");
  CHECK(ask(listener, "subscribe c") == "");
  CHECK(ask(publisher, "publish c first") == ":1\r\n");
  lagging = {};
  CHECK(heard(listener) == Replies{confirmation("subscribe", "c", 1), message("c", "first")});
  lagging = t2;
  CHECK(ask(publisher, "publish c last") == ":1\r\n");
  CHECK(ask(listener, "unsubscribe") == "");
  CHECK(ask(publisher, "publish c after") == ":0\r\n");
  lagging = {};
  CHECK(heard(listener) == Replies{message("c", "last"), confirmation("unsubscribe", "c", 0)});

  lagging = t2;
  listener.send("subscribe c\r\n");
  wait(6s);
  CHECK(listener.replies() == Replies{confirmation("subscribe", "c", 1)});
}

TEST_CASE_METHOD(Led, "a subscriber that reads nothing is disconnected") {
  RedisClient& listener = connect(t2);
  ask(listener, "subscribe c");
  listener.reading = false;
  RedisClient& publisher = connect(t1);
  const std::string publish = command({"publish", "c", std::string(4 * MiB, 'm')});
  size_t taken = 0;
  while (taken < 20 && exchange(publisher, publish) == Replies{":1\r\n"}) ++taken;
  CHECK(taken > limits::unread_message_bytes / (4 * MiB));
  CHECK(taken < 20);
}

TEST_CASE_METHOD(Led, "blocked clients are served in turn, whatever becomes of the leader or its word") {
  RedisClient& first = connect(t3);
  RedisClient& gone = connect(t3);
  RedisClient& second = connect(t3);
  RedisClient& third = connect(t3);
  for (RedisClient* client : {&first, &gone, &second, &third}) REQUIRE(ask(*client, "blpop other q 0") == "");
  gone.stop_sending();
  const int trouble = GENERATE(0, 1, 2, 3);
  if (trouble == 1) elect(t2);
  if (trouble == 2) wait(5 * sidecar::longest_sleep);
  relaying = trouble != 3;
  REQUIRE(ask(connect(t1), "rpush q a b") == ":2\r\n");
  if (trouble == 3) lose_one();
  relaying = true;
  wait(100ms);
  CHECK(first.replies() == Replies{command({"q", "a"})});
  CHECK(second.replies() == Replies{command({"q", "b"})});
  CHECK(third.replies().empty());
  CHECK(gone.closed());
  ask(connect(t2), "set other string\r\nrpush elsewhere c\r\nrename elsewhere q");
  CHECK(heard(third) == Replies{command({"q", "c"})});
}

TEST_CASE_METHOD(Led, "a blocked command times out at its own time, and holds up the commands behind it") {
  RedisClient& client = connect(t2);
  client.send("bzpopmin z 7.5\r\nping\r\n");
  wait(7499ms);
  CHECK(client.replies().empty());
  wait(1ms);
  CHECK(client.replies() == Replies{null_array, "+PONG\r\n"});
  CHECK(exchange(client, "multi\r\nblpop q 0\r\nexec\r\n").back() == "*1\r\n" + null_array);
}

TEST_CASE_METHOD(Led, "a key that was seen to expire stays gone under a leader with a slower clock") {
  RedisClient& client = connect(t3);
  REQUIRE(ask(client, "set lock mine px 1000") == ok);
  skew[t1] = 1001;
  deciding = false;
  CHECK(ask(client, "get lock") == "");
  deciding = true;
  const bool seen = GENERATE(true, false);
  if (seen) CHECK(heard(client) == Replies{"$-1\r\n"});
  elect(t2);
  if (!seen) CHECK(heard(client) == Replies{bulk("mine")});
  CHECK(ask(client, "exists lock") == (seen ? ":0\r\n" : ":1\r\n"));
}

TEST_CASE_METHOD(Led, "keys that nobody asks for expire on every node, and spoil their watches") {
  RedisClient& client = connect(t2);
  std::string commands;
  for (int key = 0; key < 3000; ++key) commands += "set " + std::to_string(key) + " v px 500\r\n";
  exchange(client, commands + "watch 7\r\n");
  wait(500ms);
  CHECK(state(t2).keyspace.size() == 3000);
  wait(100ms);
  CHECK(state(t2).keyspace.size() == 0);
  CHECK(exchange(client, "multi\r\nexec\r\n").back() == null_array);
}

TEST_CASE_METHOD(Led, "nothing expires while the disks are full") {
  RedisClient& client = connect(t1);
  REQUIRE(ask(client, "set k v px 10") == ok);
  tell_of_space(true);
  wait(1s);
  const size_t before = log.size();
  CHECK(ask(client, "get k") == bulk("v"));
  CHECK(log.size() == before);
  tell_of_space(false);
  CHECK(ask(client, "get k") == "$-1\r\n");
}

TEST_CASE_METHOD(Led, "slow commands share the leader's turns, and a slow transaction is rolled back") {
  RedisClient& client = connect(t1);
  clock_step = 6;
  std::string commands;
  for (int count = 0; count < 100; ++count) commands += "lpush l x\r\nsort l alpha\r\n";
  client.send(commands);
  Replies replies = heard(client);
  CHECK(replies.size() < 10);
  wait(1s);
  CHECK(replies.size() + client.replies().size() == 200);

  client.send("multi\r\n" + commands + "exec\r\nllen l\r\n");
  wait(1s);
  replies = client.replies();
  CHECK_THAT(replies.at(201), Catch::StartsWith("-EXECABORT") && Catch::Contains("500 ms"));
  CHECK(replies.at(202) == ":100\r\n");
}

TEST_CASE_METHOD(Led, "strings that a few bytes make large count by their size") {
  RedisClient& client = connect(t1);
  const std::string grow_and_drop = "setrange k 67108863 x\r\ndel k\r\n";
  const size_t before = log.size();
  CHECK(exchange(client, grow_and_drop + grow_and_drop).size() == 4);
  CHECK(log.size() == before + 3);
  CHECK_THAT(exchange(client, "multi\r\n" + grow_and_drop + grow_and_drop + grow_and_drop + "exec\r\n").back(),
             Catch::StartsWith("-ERR command changes too much"));
}

TEST_CASE_METHOD(Led, "matching channels takes bounded work") {
  RedisClient& listener = connect(t2);
  const std::string pattern = "*" + std::string(1000, 'a');
  CHECK_THAT(exchange(listener, command({"psubscribe", pattern + pattern})).at(0), Catch::Contains("too long"));
  exchange(listener,
           command({"psubscribe", pattern + "b", pattern + "c", pattern + "d", pattern + "e", pattern + "f"}));
  CHECK(codes(exchange(connect(t1), command({"publish", std::string(64000, 'a'), "m"}))) == Replies{"-ERR"});
  CHECK(exchange(connect(t1), command({"publish", pattern + "b", "m"})) == Replies{":1\r\n"});
}

TEST_CASE("neither watches nor remembered replies take the keyspace far past its cap") {
  Led rig({.max_memory = 100 * KiB});
  RedisClient& client = rig.connect(t2);
  std::vector<std::string> watch{"watch"};
  for (int key = 0; key < 1000; ++key) watch.push_back(std::to_string(key));
  CHECK(rig.exchange(client, command(watch) + command({"set", "v", std::string(40 * KiB, 'v')})) == Replies{ok, ok});
  const std::string run = "once.run " + rig.ask(client, "once.open").substr(5, 32);
  CHECK(codes(rig.exchange(client, run + " 1 1 get v\r\n" + run + " 2 1 get v\r\n" + run + " 3 1 get v\r\n" + run +
                                       " 4 1 getdel v\r\n")) == Replies{"$40960", "$40960", "-OOM", "$40960"});
  CHECK(codes(rig.exchange(client, "set k v\r\nscript load 'return 1'\r\n")) == Replies{"-OOM", "$40"});
}

TEST_CASE("a read-only user can make the cluster store next to nothing") {
  const sidecar::User reader{
      .name = "reader", .passwords = {sidecar::PasswordHash::of("secret", {})}, .read_only = true};
  Led rig({.users = {.all = {reader}}});
  RedisClient& client = rig.connect(t2);
  REQUIRE(rig.ask(client, "auth reader secret") == ok);
  const std::string large = "return 1 --" + std::string(MiB, 'x');
  CHECK(codes(rig.exchange(client, "once.open\r\npublish c m\r\nscript load 'return 2'\r\n" +
                                       command({"script", "load", large}) + command({"eval_ro", large, "0"}))) ==
        Replies{"-NOPERM", "-NOPERM", "$40", "-NOPERM", ":1"});
  CHECK(rig.records(t1, sidecar::records::scripts) == 1);
}

TEST_CASE_METHOD(Led, "a long stream is trimmed in steps, and deleted at once") {
  RedisClient& client = connect(t2);
  ask(client, "stream.create s 1");
  constexpr size_t batch = 20'000;
  for (const size_t position : {size_t{1}, batch + 1}) {
    std::vector<std::string> append{"stream.append", "s", "0", std::to_string(position)};
    append.resize(append.size() + batch, "r");
    exchange(client, command(append));
  }
  ask(client, "stream.snapshot s 0 35000 0");
  CHECK(ask(client, "stream.trim s 0 35000\r\nstream.trim s 0 35000") == ":32768\r\n:2232\r\n");
  CHECK(state(t2).extents.bytes() == 5000);
  const size_t before = log.size();
  CHECK(ask(client, "stream.delete s\r\nstream.list") == ":1\r\n*0\r\n");
  CHECK(log.size() > before + 3);
  CHECK(state(t2).extents.empty());
  CHECK(records(t2, sidecar::records::streams) == 1);
}

}  // namespace
}  // namespace sherd::test
