// What is sent to a server, and how its answers are read.
#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "base/limits.hpp"
#include "cli/bench/reply_parser.hpp"
#include "cli/bench/server_facts.hpp"
#include "cli/bench/workload.hpp"

namespace sherd::cli::bench {
namespace {

using Catch::Contains;
using Lines = std::vector<std::string>;

Lines parse(std::string_view stream, size_t piece, size_t kept = 0) {
  constexpr std::array kinds{"status", "error", "integer", "bulk", "null", "malformed"};
  ReplyParser parser(kept);
  Lines replies;
  for (size_t at = 0; at < stream.size(); at += piece) {
    const std::string copy(stream.substr(at, piece));
    std::string_view input = copy;
    while (const std::optional<Reply> reply = parser.next(input)) {
      replies.push_back(
          fmt::format("{} {} {}", kinds.at(static_cast<size_t>(reply->kind)), reply->number, reply->text));
      if (reply->kind == Reply::Kind::malformed) return replies;
    }
    REQUIRE(input.empty());
  }
  return replies;
}

TEST_CASE("replies read the same in pieces of any size") {
  const std::string stream = "+OK\r\n-NOQUORUM no\r\n:-12\r\n$9\r\nab\r\n+OK\r\n\r\n$0\r\n\r\n$-1\r\n+\r\n$3\r\nab";
  for (size_t piece = 1; piece <= stream.size(); ++piece) {
    REQUIRE(parse(stream, piece, 3) == Lines{"status 0 OK", "error 0 NOQUORUM no", "integer -12 ", "bulk 9 ab\r",
                                             "bulk 0 ", "null 0 ", "status 0 "});
  }
}

TEST_CASE("a bulk string is passed over, however long it claims to be") {
  CHECK(parse("$100000\r\n" + std::string(100'000, 'x') + "\r\n", 1000) == Lines{"bulk 100000 "});
  CHECK(parse("$9223372036854775807\r\nabc", 5, 64).empty());
}

TEST_CASE("what is not a reply is malformed") {
  const std::string stream =
      GENERATE(as<std::string>{}, "HTTP/1.1 400\r\n", "\r\n", "\n", "+OK\n", ":\r\n", ":1x\r\n", "$-2\r\n", "*1\r\n",
               "$99999999999999999999\r\n", "$1\r\nab\r\n", "$1\r\na\rx", std::string(5000, '+'));
  for (const size_t piece : {1, 3, 10'000}) CHECK(parse(stream, piece) == Lines{"malformed 0 "});
}

TEST_CASE("every command names only keys under the prefix") {
  const Workload workload(Keys("0123456789ab", most_keys), 3, 1);
  Buffer out;
  workload.append_get(out, most_keys - 1);
  workload.keys().append_command(out, "DEL", 9, 11);
  const std::string_view value = workload.begin_set(out, 0);
  CHECK(text_of(out.view()) ==
        command_of({"GET", "sherd-bench:0123456789ab:9999999"}) +
            command_of({"DEL", "sherd-bench:0123456789ab:0000009", "sherd-bench:0123456789ab:0000010"}) +
            "*3\r\n$3\r\nSET\r\n$32\r\nsherd-bench:0123456789ab:0000000\r\n");
  CHECK(parse(value, 100) == Lines{"bulk 3 "});
  for (const char* id : {"", "0123456789a", "0123456789abc", "0123456789AB", "0123456789\r\n"}) {
    CHECK_FALSE(Keys::is_id(id));
  }
}

TEST_CASE("INFO tells Sherd from Redis") {
  const ServerFacts sherd = read_server_facts("# Server\r\nredis_version:7.0.15\r\n\r\nsherd_version:0.1\x1b\r\n");
  CHECK(sherd.product + sherd.version == "sherd0.1?");
  CHECK(read_server_facts("redis_version:7.0.15").product == "redis");
  CHECK(read_server_facts("nonsense").product.empty());
}

TEST_CASE("a server whose data could suffer is objected to") {
  const auto objection = [](std::string_view info, size_t bytes) {
    return objection_to(read_server_facts(info), bytes).value_or("none");
  };
  CHECK(objection("", GiB) == "none");
  CHECK(objection("maxmemory:0\r\nmaxmemory_policy:allkeys-lru\r\n", GiB) == "none");
  CHECK_THAT(objection("maxmemory_policy:volatile-ttl\r\nmaxmemory:999999\r\n", 1), Contains("could evict"));
  const std::string capped = "used_memory_rss:1\r\nused_memory:400\r\nmaxmemory:1000\r\nmaxmemory_policy:noeviction";
  CHECK(objection(capped, 300) == "none");
  CHECK_THAT(objection(capped, 301), Contains("600 B left"));
  CHECK_THAT(objection("used_memory:2000\r\nmaxmemory:1000", 1), Contains("0 B left"));
  CHECK_THAT(objection("role:slave", 1), Contains("replica"));
  CHECK_THAT(objection("cluster_enabled:1", 1), Contains("Redis Cluster"));
}

}  // namespace
}  // namespace sherd::cli::bench
