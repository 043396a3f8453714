#include <catch2/catch.hpp>

#include "sidecar/commands/list_labels.hpp"
#include "sidecar/commands/table.hpp"
#include "tests/unit/sidecar/rig.hpp"

namespace sherd::test {
namespace {

using namespace std::string_literals;
using Catch::Contains;
using Catch::StartsWith;
using Transcript = std::vector<std::pair<std::string, std::string>>;

/// Runs it one command at a time on the leader, and as one pipeline through a follower.
void check_transcript(const Transcript& transcript, const SidecarSettings& settings = {}) {
  Rig direct(settings);
  direct.elect(t1);
  RedisClient& client = direct.connect(t1);
  std::string pipeline;
  Replies expected;
  for (const auto& [line, reply] : transcript) {
    CAPTURE(line);
    CHECK(direct.ask(client, line) == reply + "\r\n");
    pipeline.append(line).append("\r\n");
    expected.push_back(reply + "\r\n");
  }
  Rig forwarded(settings);
  forwarded.elect(t1);
  CHECK(forwarded.exchange(forwarded.connect(t2), pipeline) == expected);
  CHECK(forwarded.state(t1) == forwarded.state(t2));
}

TEST_CASE("strings and keys") {
  check_transcript({
      {"GET a", "$-1"},
      {"sEt a one", "+OK"},
      {"get a", "$3\r\none"},
      {"set a two nx", "$-1"},
      {"set b two XX", "$-1"},
      {"set a two xx keepttl", "+OK"},
      {"set a six get", "$3\r\ntwo"},
      {"set a three get", "$3\r\nsix"},
      {"set a four nx get", "$5\r\nthree"},
      {"set b '' nx get", "$-1"},
      {"mget a nothing b", "*3\r\n$5\r\nthree\r\n$-1\r\n$0\r\n"},
      {"set a b nx xx", "-ERR syntax error"},
      {"set a b ex", "-ERR syntax error"},
      {"set a b ex 1 keepttl", "-ERR syntax error"},
      {"set a b px 0", "-ERR invalid expire time in 'set' command"},
      {"strlen a", ":5"},
      {"strlen nothing", ":0"},
      {"mset c 1 d", "-ERR wrong number of arguments for 'mset' command"},
      {R"(mset c 1 "\x00\r\n" "\xff\x00" c 2)", "+OK"},
      {R"(mget c "\x00\r\n")", "*2\r\n$1\r\n2\r\n$2\r\n\xff\0"s},
      {"exists a a nothing", ":2"},
      {"dbsize", ":4"},
      {"del a a b nothing", ":2"},
      {"dbsize", ":2"},
  });
}

TEST_CASE("counters") {
  check_transcript({
      {"incr n", ":1"},
      {"incrby n -11", ":-10"},
      {"decr n", ":-11"},
      {"decrby n -20", ":9"},
      {"incrby n 1.5", "-ERR value is not an integer or out of range"},
      {"decrby n x", "-ERR value is not an integer or out of range"},
      {"incrby n 9223372036854775807", "-ERR increment or decrement would overflow"},
      {"decrby n -9223372036854775808", "-ERR decrement would overflow"},
      {"get n", "$1\r\n9"},
      {"incrby low -9223372036854775808", ":-9223372036854775808"},
      {"decr low", "-ERR increment or decrement would overflow"},
      {"set text 007", "+OK"},
      {"incr text", "-ERR value is not an integer or out of range"},
  });
}

TEST_CASE("a list that has drifted to either end of the labels goes on growing") {
  using namespace sidecar;
  Keyspace keyspace(1);
  Draft draft(keyspace);
  const Keys keys{draft};
  std::vector<std::string> expected;
  for (const uint64_t label : GENERATE(values<std::vector<uint64_t>>({{0}, {UINT64_MAX}, {0, 1, UINT64_MAX}}))) {
    keys.put_element("list", Type::list, {Word(label), expected.emplace_back(std::to_string(label))});
  }
  for (size_t number = 0; number < 300; ++number) {
    const size_t rank = std::array<size_t, 3>{expected.size(), 0, 1}.at(number % 3);
    expected.insert(expected.begin() + static_cast<ptrdiff_t>(rank), "new " + std::to_string(number));
    insert_in_list(keys, "list", rank, expected[rank]);
  }
  std::vector<std::string> found;
  keys.find("list")->collection().walk(0,
                                       [&](const Element& element) { return found.emplace_back(element.value), true; });
  CHECK(found == expected);
}

TEST_CASE("commands that the node answers itself") {
  check_transcript({
      {"ping", "+PONG"},
      {"ping hi", "$2\r\nhi"},
      {"ping a b", "-ERR wrong number of arguments for 'ping' command"},
      {"echo 'a b'", "$3\r\na b"},
      {"get", "-ERR wrong number of arguments for 'get' command"},
      {R"(foo a "b\r\n")", "-ERR unknown command 'foo', with args beginning with: 'a' 'b  ' "},
      {"client|id x", "-ERR unknown command 'client|id', with args beginning with: 'x' "},
      {"select 0", "+OK"},
      {"select 16", "-ERR DB index is out of range"},
      {"client", "-ERR wrong number of arguments for 'client' command"},
      {"client maint_notifications on", "-ERR unknown subcommand 'maint_notifications'. Try CLIENT HELP."},
      {"client setname", "-ERR wrong number of arguments for 'client|setname' command"},
      {"client getname", "$-1"},
      {"client setname 'a b'", "-ERR Client names cannot contain spaces, newlines or special characters."},
      {"CLIENT SETNAME me", "+OK"},
      {"client getname", "$2\r\nme"},
      {"client id", ":1"},
      {"client setinfo LIB-NAME redis-py", "+OK"},
      {"client setinfo colour red", "-ERR Unrecognized option 'colour'"},
      {"config get save", "*2\r\n$4\r\nsave\r\n$0\r\n"},
      {"config get APPENDO* appendonly nothing", "*2\r\n$10\r\nappendonly\r\n$3\r\nyes"},
      {"command docs nothing", "*0"},
      {"command info echo nothing",
       "*2\r\n*10\r\n$4\r\necho\r\n:2\r\n*1\r\n+fast\r\n:0\r\n:0\r\n:0\r\n*2\r\n+@connection\r\n+@fast\r\n"
       "*0\r\n*0\r\n*0\r\n$-1"},
      {"auth default anything", "+OK"},
      {"auth secret",
       "-ERR AUTH <password> called without any password configured for the default user. Are you sure your "
       "configuration is correct?"},
  });
}

std::string greeting(const std::string& header, const std::string& version) {
  return header + "\r\n$6\r\nserver\r\n$5\r\nredis\r\n$7\r\nversion\r\n$6\r\n7.0.15\r\n$5\r\nproto\r\n:" + version +
         "\r\n$2\r\nid\r\n:1\r\n$4\r\nmode\r\n$10\r\nstandalone\r\n$4\r\nrole\r\n$6\r\nmaster\r\n$7\r\nmodules\r\n*0";
}

TEST_CASE("HELLO changes the version of the replies after it") {
  check_transcript({
      {"get a", "$-1"},
      {"hello 4", "-NOPROTO unsupported protocol version"},
      {"hello x", "-ERR Protocol version is not an integer or out of range"},
      {"hello 3 auth a", "-ERR Syntax error in HELLO option 'auth'"},
      {"hello", greeting("*14", "2")},
      {"hello 3 setname me", greeting("%7", "3")},
      {"get a", "_"},
      {"client getname", "$2\r\nme"},
      {"config get databases", "%1\r\n$9\r\ndatabases\r\n$2\r\n16"},
      {"info keyspace", "=16\r\ntxt:# Keyspace\r\n"},
      {"hello 2", greeting("*14", "2")},
      {"get a", "$-1"},
  });
}

TEST_CASE("nothing runs before the password is given") {
  const std::string refused = "-NOAUTH Authentication required.";
  const std::string wrong = "-WRONGPASS invalid username-password pair or user is disabled.";
  const SidecarSettings settings{.password = "secret"};
  check_transcript({{"set a 1", refused},
                    {"info", refused},
                    {"auth secre", wrong},
                    {"auth secrets", wrong},
                    {"auth ''", wrong},
                    {"auth other secret", wrong},
                    {"hello 3 auth default guess", wrong},
                    {"ping", refused},
                    {"auth secret", "+OK"},
                    {"get a", "$-1"}},
                   settings);
  check_transcript({{"hello 3 auth default secret", greeting("%7", "3")}, {"get a", "_"}}, settings);
  Rig rig(settings);
  CHECK_THAT(rig.ask(rig.connect(t1), "hello 3"), StartsWith("-NOAUTH HELLO must be called"));
}

TEST_CASE("past the memory cap only commands that cannot add are run") {
  const std::string full = "-OOM command not allowed when used memory > 'maxmemory'.";
  check_transcript({{"set a " + std::string(200, 'x'), "+OK"},
                    {"set b 1", full},
                    {"incr b", full},
                    {"strlen a", ":200"},
                    {"del a", ":1"},
                    {"incr b", ":1"}},
                   {.max_memory = 200});
}

TEST_CASE("a key past the limit is refused wherever it stands") {
  Rig rig;
  rig.elect(t1);
  RedisClient& client = rig.connect(t1);
  const std::string longest(limits::key_bytes, 'k');
  const std::string refused = "-ERR key is too long: the limit is 65536 bytes\r\n";
  CHECK(rig.exchange(client, command({"mset", longest, longest + "v"}) +
                                 command({"mset", "a", "1", longest + "k", "2"}) +
                                 command({"del", longest, longest + "k"}) + command({"dbsize"})) ==
        Replies{"+OK\r\n", refused, refused, ":1\r\n"});
}

TEST_CASE("a script is stopped although the clock stands still, and what follows it waits for another turn") {
  const std::string stopped =
      "-ERR script ran too long: the limit is 11 ms (resp.script_time). The script changed nothing\r\n";
  Rig rig({.script_time = 11ms});
  rig.elect(t1);
  RedisClient& client = rig.connect(t2);
  const std::string pipeline = command({"eval", "return redis.call('incr', KEYS[1])", "1", "a"}) +
                               command({"eval", "redis.call('del', 'a') while true do end", "0"}) +
                               command({"eval", "return ('a'):rep(40):find(('a*'):rep(40) .. 'b')", "0"}) +
                               command({"get", "a"});
  CHECK(rig.exchange(client, pipeline) == Replies{":1\r\n", stopped});
  rig.wait(1ms);
  CHECK(client.replies() == Replies{stopped, "$1\r\n1\r\n"});
  CHECK(rig.state(t1) == rig.state(t2));
}

TEST_CASE("INFO and COMMAND describe the node") {
  Rig rig;
  rig.elect(t1);
  RedisClient& client = rig.connect(t2);
  rig.ask(client, "set a 1");
  CHECK_THAT(rig.ask(client, "info"), Contains("redis_version:7.0") && Contains("loading:0") &&
                                          Contains("maxmemory_policy:noeviction") && Contains("db0:keys=1,") &&
                                          Contains("sherd_node:t2\r\nsherd_leader:t1") &&
                                          Contains("connected_clients:1\r\n"));
  const std::string count = rig.ask(client, "command count").substr(1);
  CHECK_THAT(rig.ask(client, "command"), StartsWith("*" + count) && Contains("client|setname"));
  rig.ask(client, "hello 3");
  CHECK_THAT(rig.ask(client, "command docs"), StartsWith("%" + count));
  CHECK(rig.ask(client, "ping") == "+PONG\r\n");

  std::vector<std::string> many(3 + limits::described_commands, "info");
  many[0] = "command";
  CHECK_THAT(rig.exchange(client, command(many)).at(0), Contains("the limit is 1024"));
}

TEST_CASE("every row of the table can be found, and is consistent") {
  for (const sidecar::Command& row : sidecar::all_commands()) {
    CAPTURE(row.name);
    CHECK(sidecar::find_command(row.name) == &row);
    using enum sidecar::Command::Flag;
    CHECK(!(row.has(readonly) && row.logged()));
    CHECK((row.uses_keyspace() || !(row.has(readonly) || row.logged())));
    CHECK(row.keys.last < std::abs(row.arity));
    CHECK(row.keys.counted_at < std::abs(row.arity));
    const bool handled = row.handlers.here != nullptr || row.handlers.on_leader != nullptr || row.has(dialogue);
    CHECK((handled || (row.has(container) && row.arity == -2)));
  }
}

}  // namespace
}  // namespace sherd::test
