#include "tests/sim/client.hpp"

#include "base/limits.hpp"

namespace sherd::sim {

std::optional<std::string> take_reply(std::string_view& input) {
  const size_t line = input.find("\r\n");
  if (line == std::string_view::npos) return std::nullopt;
  const char type = input[0];
  SHERD_ASSERT(std::string_view("+-:$*").find(type) != std::string_view::npos);
  std::string text(type == '-' ? input.substr(0, line) : input.substr(1, line - 1));
  input.remove_prefix(line + 2);
  if (type != '$' && type != '*') return text;
  if (text == "-1") return "(nil)";
  const size_t count = std::stoul(std::exchange(text, {}));
  if (type == '$') {
    if (input.size() < count + 2) return std::nullopt;
    text = input.substr(0, count);
    input.remove_prefix(count + 2);
    return text;
  }
  for (size_t index = 0; index < count; ++index) {
    const std::optional<std::string> element = take_reply(input);
    if (!element) return std::nullopt;
    text += *element + '\n';
  }
  return text;
}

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
  std::string_view input = text_of(input_.view());
  std::optional<std::string> text = take_reply(input);
  if (text) input_.erase_front(input_.size() - input.size());
  return text;
}

}  // namespace sherd::sim
