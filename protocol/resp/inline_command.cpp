#include "protocol/resp/inline_command.hpp"

#include "base/bytes.hpp"

namespace sherd::resp {
namespace {

bool is_space(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

char take(std::string_view& rest) {
  const char letter = rest.front();
  rest.remove_prefix(1);
  return letter;
}

/// `rest` starts just after a backslash.
char take_escape(std::string_view& rest) {
  const char letter = take(rest);
  if (uint8_t byte = 0; letter == 'x' && from_hex(rest.substr(0, 2), {&byte, 1})) {
    rest.remove_prefix(2);
    return static_cast<char>(byte);
  }
  const size_t control = std::string_view("nrtba").find(letter);
  return control == std::string_view::npos ? letter : "\n\r\t\b\a"[control];
}

bool take_quoted(std::string_view& rest, char quote, std::string& out) {
  while (!rest.empty()) {
    const char letter = take(rest);
    if (letter == quote) return rest.empty() || is_space(rest.front());
    const bool escape = letter == '\\' && !rest.empty() && (quote == '"' || rest.front() == quote);
    out += escape ? take_escape(rest) : letter;
  }
  return false;
}

bool take_word(std::string_view& rest, std::string& out) {
  while (!rest.empty() && !is_space(rest.front())) {
    const char letter = take(rest);
    if (letter == '"' || letter == '\'') return take_quoted(rest, letter, out);
    out += letter;
  }
  return true;
}

}  // namespace

bool split_inline_command(std::string_view line, std::string& storage, std::vector<std::string_view>& words) {
  words.clear();
  storage.clear();
  // Unquoting never lengthens, so the storage does not move under the words.
  storage.reserve(line.size());
  while (true) {
    while (!line.empty() && is_space(line.front())) line.remove_prefix(1);
    if (line.empty()) return true;
    const size_t start = storage.size();
    if (!take_word(line, storage)) return false;
    words.push_back(std::string_view(storage).substr(start));
  }
}

}  // namespace sherd::resp
