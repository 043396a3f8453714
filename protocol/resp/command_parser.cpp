#include "protocol/resp/command_parser.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/resp/inline_command.hpp"
#include "protocol/resp/integer.hpp"

namespace sherd::resp {
namespace {

struct Header {
  Parse status = Parse::incomplete;
  int64_t number = 0;
  size_t end = 0;
};

[[gnu::cold]] Header read_unusual_header(std::string_view input, size_t start) {
  const size_t first = start + 1;
  size_t end = first;
  for (; end < input.size() && input[end] != '\r'; ++end) {
    const bool numeric = (input[end] >= '0' && input[end] <= '9') || input[end] == '-';
    if (!numeric || end - first == longest_integer) return {Parse::malformed};
  }
  if (end + 2 > input.size()) return {Parse::incomplete};
  const auto number = parse_integer(input.substr(first, end - first));
  if (!number || input[end + 1] != '\n') return {Parse::malformed};
  return {Parse::complete, *number, end + 2};
}

/// Reads the number and line end that follow the type byte at `start`.
[[gnu::always_inline]] inline Header read_header(std::string_view input, size_t start) {
  // Nearly every one is a short positive number that has arrived whole.
  constexpr size_t most_digits = 9;
  const size_t first = start + 1;
  const size_t stop = std::min(input.size(), first + most_digits);
  size_t end = first;
  int64_t number = 0;
  for (; end < stop && input[end] >= '0' && input[end] <= '9'; ++end) number = 10 * number + (input[end] - '0');
  if (end == first || input[first] == '0' || end + 2 > input.size() || input[end] != '\r' || input[end + 1] != '\n') {
    return read_unusual_header(input, start);
  }
  return {Parse::complete, number, end + 2};
}

[[gnu::cold]] Parse malformed(ParsedCommand& out, std::string problem) {
  out.problem = std::move(problem);
  return Parse::malformed;
}

[[gnu::cold]] Parse over_limit(ParsedCommand& out, std::string_view problem, size_t limit, std::string_view unit) {
  out.problem = fmt::format("{}: the limit is {} {}", problem, limit, unit);
  return Parse::over_limit;
}

}  // namespace

Parse CommandParser::parse(std::string_view input, ParsedCommand& out, size_t most_bytes) {
  if (input.empty()) return Parse::incomplete;
  const bool array = input[0] == '*';
  const bool resumed = position_ != 0;
  const Parse status = array ? parse_array(input, out, most_bytes) : parse_line(input, out, most_bytes);
  if (status == Parse::incomplete) return status;
  *this = {};
  // Arguments that earlier calls passed were not kept, since the input may have moved.
  if (status == Parse::complete && array && resumed) return CommandParser().parse_array(input, out, most_bytes);
  return status;
}

Parse CommandParser::parse_array(std::string_view input, ParsedCommand& out, size_t most_bytes) {
  out.arguments.clear();
  if (position_ == 0) {
    const Header count = read_header(input, 0);
    if (count.status == Parse::incomplete) return Parse::incomplete;
    if (count.status == Parse::malformed) return malformed(out, "invalid multibulk length");
    arguments_left_ = static_cast<size_t>(std::max<int64_t>(count.number, 0));
    if (arguments_left_ > limits::command_arguments) {
      return over_limit(out, "invalid multibulk length", limits::command_arguments, "arguments");
    }
    position_ = count.end;
  }
  for (; arguments_left_ != 0; --arguments_left_) {
    if (position_ == input.size()) return Parse::incomplete;
    if (input[position_] != '$') return malformed(out, fmt::format("expected '$', got '{}'", input[position_]));
    const Header bulk = read_header(input, position_);
    if (bulk.status == Parse::incomplete) return Parse::incomplete;
    if (bulk.status == Parse::malformed || bulk.number < 0) return malformed(out, "invalid bulk length");
    const auto length = static_cast<size_t>(bulk.number);
    if (length > limits::value_bytes) return over_limit(out, "invalid bulk length", limits::value_bytes, "bytes");
    const size_t end = bulk.end + length + 2;
    if (end > most_bytes) return over_limit(out, "too big command", most_bytes, "bytes");
    if (end > input.size()) return Parse::incomplete;
    if (input[end - 2] != '\r' || input[end - 1] != '\n') return malformed(out, "expected CRLF after a bulk string");
    out.arguments.emplace_back(input.data() + bulk.end, length);
    position_ = end;
  }
  out.size = position_;
  return Parse::complete;
}

Parse CommandParser::parse_line(std::string_view input, ParsedCommand& out, size_t most_bytes) {
  const size_t limit = std::min(most_bytes, limits::inline_command_bytes);
  const size_t end = input.substr(0, limit).find('\n', position_);
  if (end == std::string_view::npos) {
    if (input.size() >= limit) return over_limit(out, "too big inline request", limit, "bytes");
    position_ = input.size();
    return Parse::incomplete;
  }
  if (!split_inline_command(input.substr(0, end), out.unquoted, out.arguments)) {
    return malformed(out, "unbalanced quotes in request");
  }
  out.size = end + 1;
  return Parse::complete;
}

}  // namespace sherd::resp
