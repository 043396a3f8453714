#include "tests/sim/client.hpp"

#include "base/limits.hpp"

namespace sherd::sim {

void Client::send(const std::vector<std::string>& command) {
  output_ += '*' + std::to_string(command.size()) + "\r\n";
  for (const std::string& word : command) output_ += '$' + std::to_string(word.size()) + "\r\n" + word + "\r\n";
  move_bytes();
}

void Client::move_bytes() {
  if (written_ < output_.size()) written_ += stream_->write(bytes_of(output_).subspan(written_));
  if (written_ == output_.size()) output_.erase(0, std::exchange(written_, 0));
  for (size_t count = 1; count != 0;) {
    const size_t held = input_.size();
    count = stream_->read({input_.extend(16 * KiB), 16 * KiB});
    input_.resize(held + count);
  }
}

std::optional<std::string> Client::reply() {
  move_bytes();
  const std::string_view input = text_of(input_.view());
  const size_t line = input.find("\r\n");
  if (line == std::string_view::npos) return std::nullopt;
  SHERD_ASSERT(std::string_view("+-:$").find(input[0]) != std::string_view::npos);
  std::string text(input[0] == '-' ? input.substr(0, line) : input.substr(1, line - 1));
  size_t used = line + 2;
  if (input[0] == '$' && text == "-1") {
    text = "(nil)";
  } else if (input[0] == '$') {
    const size_t length = std::stoul(text);
    if (input.size() < used + length + 2) return std::nullopt;
    text = input.substr(used, length);
    used += length + 2;
  }
  input_.erase_front(used);
  return text;
}

}  // namespace sherd::sim
