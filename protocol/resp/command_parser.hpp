// Finds the commands in what a Redis client sends: arrays of bulk strings, or inline lines.
//
// However the input is split, each byte is looked at no more than twice. The parser holds a few numbers and no
// buffer, a claimed length allocates nothing, and a limit is reported as soon as a header shows that it will be passed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/limits.hpp"

namespace sherd::resp {

/// What one call found. Parsers may share one, so that its memory is reused.
struct ParsedCommand {
  /// They point into the input, or into `unquoted`. A blank line or an empty array has none, and gets no reply.
  std::vector<std::string_view> arguments;
  /// How much of the input the command took.
  size_t size = 0;
  /// What was wrong, to follow "Protocol error: ".
  std::string problem;
  std::string unquoted;
};

enum class Parse { incomplete, complete, malformed, over_limit };

class CommandParser {
 public:
  /// `input` starts at a command. After `incomplete`, call again with the same bytes, which may have moved, and more.
  /// After anything else the parser starts afresh.
  Parse parse(std::string_view input, ParsedCommand& out, size_t most_bytes = limits::command_bytes);

 private:
  Parse parse_array(std::string_view input, ParsedCommand& out, size_t most_bytes);
  Parse parse_line(std::string_view input, ParsedCommand& out, size_t most_bytes);

  /// Everything before this has been checked.
  size_t position_ = 0;
  size_t arguments_left_ = 0;
};

}  // namespace sherd::resp
