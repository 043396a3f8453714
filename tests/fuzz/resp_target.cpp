// What a client sends. The first byte is the size of the pieces in which the rest arrives, which must not matter.
#include <algorithm>

#include "protocol/resp/command_parser.hpp"
#include "tests/fuzz/samples.hpp"
#include "tests/fuzz/targets.hpp"

namespace sherd::fuzz {
namespace {

using resp::Parse;

struct Transcript {
  std::vector<std::vector<std::string>> commands;
  Parse ending = Parse::complete;

  bool operator==(const Transcript&) const = default;
};

Transcript parse_in_pieces(std::string_view text, size_t piece) {
  Transcript transcript;
  resp::CommandParser parser;
  resp::ParsedCommand command;
  for (size_t arrived = std::min(piece, text.size()); !text.empty();) {
    // An exact copy each time shows up a read past the end, or a pointer kept from the call before.
    const std::vector<char> held(text.begin(), text.begin() + arrived);
    transcript.ending = parser.parse({held.data(), held.size()}, command);
    if (transcript.ending == Parse::complete) {
      SHERD_ASSERT(command.size != 0 && command.size <= arrived);
      transcript.commands.emplace_back(command.arguments.begin(), command.arguments.end());
      text.remove_prefix(command.size);
      arrived -= command.size;
      if (arrived != 0) continue;
    } else if (transcript.ending != Parse::incomplete) {
      SHERD_ASSERT(!command.problem.empty());
      break;
    } else if (arrived == text.size()) {
      break;
    }
    arrived = std::min(arrived + piece, text.size());
  }
  return transcript;
}

bool run(ByteView input) {
  if (input.size() < 2) return false;
  const std::string_view text = text_of(input.subspan(1));
  const Transcript whole = parse_in_pieces(text, text.size());
  SHERD_ASSERT(parse_in_pieces(text, size_t{input[0]} + 1) == whole);
  return whole.ending == Parse::complete;
}

std::vector<Bytes> seeds() {
  return {bytes_from("\1*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$4\r\n\r\n\r\n\r\n*2\r\n$3\r\nGET\r\n$0\r\n\r\n"),
          bytes_from("\2*0\r\n*-1\r\n\r\nPING\n"), bytes_from("\3set \"a\\x41\\n b\" 'it\\'s'\r\n")};
}

}  // namespace

Target resp_target() { return {"resp", run, seeds}; }

}  // namespace sherd::fuzz
