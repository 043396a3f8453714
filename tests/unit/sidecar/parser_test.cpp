#include <catch2/catch.hpp>

#include "protocol/resp/command_parser.hpp"
#include "protocol/resp/integer.hpp"
#include "tests/unit/sidecar/rig.hpp"

namespace sherd::test {
namespace {

using namespace std::string_literals;
using resp::Parse;
using Words = std::vector<std::string>;

struct Found {
  std::vector<Words> commands;
  Parse last = Parse::incomplete;
  std::string problem;
};

/// Offers the input up to each of `ends` in turn, from a new place in memory every time.
Found parse(const std::string& input, const std::vector<size_t>& ends, size_t most = limits::command_bytes) {
  resp::CommandParser parser;
  resp::ParsedCommand parsed;
  Found found;
  size_t start = 0;
  for (const size_t end : ends) {
    do {
      const std::string offered = input.substr(start, end - start);
      found.last = parser.parse(offered, parsed, most);
      if (found.last != Parse::complete) break;
      found.commands.emplace_back(parsed.arguments.begin(), parsed.arguments.end());
      start += parsed.size;
    } while (true);
    if (found.last != Parse::incomplete) break;
  }
  found.problem = parsed.problem;
  return found;
}

Found parse(const std::string& input) { return parse(input, {input.size()}); }

std::vector<size_t> every_byte(const std::string& input) {
  std::vector<size_t> ends;
  for (size_t end = 0; end <= input.size(); ++end) ends.push_back(end);
  return ends;
}

TEST_CASE("the parser finds the same commands wherever the input is split") {
  const Words binary{"SET", "k\0\r\n"s, "", "$3\r\n*1\r\n\xff"};
  const std::string input = command(binary) + "ping  a\r\n*0\r\n\r\n*-1\r\nget b\n" + command({"x"});
  const std::vector<Words> expected{binary, {"ping", "a"}, {}, {}, {}, {"get", "b"}, {"x"}};
  for (const size_t cut : every_byte(input)) CHECK(parse(input, {cut, input.size()}).commands == expected);
  CHECK(parse(input, every_byte(input)).commands == expected);
}

TEST_CASE("inline commands are unquoted") {
  const auto words = [](const std::string& line) { return parse(line + "\r\n").commands.at(0); };
  CHECK(words(R"( set "a b"  '' )") == Words{"set", "a b", ""});
  CHECK(words(R"("\x41\x00\n\t\"\\\q\xZZ\x4")") == Words{"A\0\n\t\"\\qxZZx4"s});
  CHECK(words(R"('it\'s \n "x"')") == Words{R"(it's \n "x")"});
  CHECK(words("pre\"fix ed\"\tnext") == Words{"prefix ed", "next"});
}

TEST_CASE("malformed input is named, however it is split") {
  const auto [input, problem] = GENERATE(table<std::string, std::string>({
      {"*x", "invalid multibulk length"},
      {"*\r\n", "invalid multibulk length"},
      {"*01\r\n", "invalid multibulk length"},
      {"*1\rx", "invalid multibulk length"},
      {"*1\n", "invalid multibulk length"},
      {"*111111111111111111111", "invalid multibulk length"},
      {"*1\r\n:1\r\n", "expected '$', got ':'"},
      {"*1\r\n$-1\r\n", "invalid bulk length"},
      {"*1\r\n$01\r\n", "invalid bulk length"},
      {"*1\r\n$1:\r\n", "invalid bulk length"},
      {"*1\r\n$/1\r\n", "invalid bulk length"},
      {"*1\r\n$1\r\r\n", "invalid bulk length"},
      {"*1\r\n$99999999999999999999\r\n", "invalid bulk length"},
      {"*1\r\n$1\r\nabc", "expected CRLF after a bulk string"},
      {"get \"a\r\n", "unbalanced quotes in request"},
      {"get \"a\\\n", "unbalanced quotes in request"},
      {"get 'a'b\r\n", "unbalanced quotes in request"},
  }));
  CAPTURE(input);
  for (const Found& found : {parse(input), parse(input, every_byte(input))}) {
    CHECK(found.last == Parse::malformed);
    CHECK(found.problem == problem);
  }
}

TEST_CASE("the parser's limits are exact, and are met on a header alone") {
  CHECK(parse("*1048576\r\n").last == Parse::incomplete);
  CHECK(parse("*1048577\r\n").problem == "invalid multibulk length: the limit is 1048576 arguments");
  CHECK(parse("*1\r\n$67108864\r\n").last == Parse::incomplete);
  CHECK(parse("*1\r\n$67108865\r\n").problem == "invalid bulk length: the limit is 67108864 bytes");
  for (const std::string length : {"999999999", "1000000000", "4294967297"}) {
    CHECK(parse("*1\r\n$" + length + "\r\n").last == Parse::over_limit);
  }
  CHECK(parse(std::string(65535, 'a') + "\n").commands.size() == 1);
  CHECK(parse(std::string(65536, 'a') + "\n").problem == "too big inline request: the limit is 65536 bytes");

  const std::string input = command({"set", "key", "value"});
  CHECK(parse(input, {input.size()}, input.size()).commands.size() == 1);
  const Found found = parse(input, {input.find("value")}, input.size() - 1);
  CHECK(found.last == Parse::over_limit);
  CHECK(found.problem == "too big command: the limit is 32 bytes");
}

TEST_CASE("integers have one spelling") {
  CHECK(resp::parse_integer("0") == 0);
  CHECK(resp::parse_integer("9223372036854775807") == INT64_MAX);
  CHECK(resp::parse_integer("-9223372036854775808") == INT64_MIN);
  for (const char* text : {"", "-", "-0", "00", "01", "-01", "+1", " 1", "1 ", "1.0", "9223372036854775808"}) {
    CHECK_FALSE(resp::parse_integer(text));
  }
}

}  // namespace
}  // namespace sherd::test
