#include "cli/bench/reply_parser.hpp"

#include <algorithm>

#include "protocol/resp/integer.hpp"

namespace sherd::cli::bench {
namespace {

constexpr std::string_view line_end = "\r\n";

}  // namespace

std::optional<Reply> ReplyParser::next(std::string_view& input) {
  if (body_left_ != 0) return read_body(input);
  const size_t newline = input.find('\n');
  std::string_view line = newline == std::string_view::npos ? input : input.substr(0, newline + 1);
  input.remove_prefix(line.size());
  if (partial_.size() + line.size() > longest_line) return Reply{};
  if (newline == std::string_view::npos) {
    partial_ += line;
    return std::nullopt;
  }
  if (!partial_.empty()) {
    text_.assign(partial_).append(line);
    partial_.clear();
    line = text_;
  }
  const std::optional<Reply> reply = read_line(line);
  return reply ? reply : read_body(input);
}

std::optional<Reply> ReplyParser::read_line(std::string_view line) {
  if (line.size() <= line_end.size() || !line.ends_with(line_end)) return Reply{};
  const char type = line.front();
  const std::string_view rest = line.substr(1, line.size() - 1 - line_end.size());
  if (type == '+') return Reply{Reply::Kind::status, 0, rest};
  if (type == '-') return Reply{Reply::Kind::error, 0, rest};
  const std::optional<int64_t> number = resp::parse_integer(rest);
  if (type == ':' && number) return Reply{Reply::Kind::integer, *number};
  if (type != '$' || !number || *number < -1) return Reply{};
  if (*number == -1) return Reply{Reply::Kind::null};
  body_bytes_ = *number;
  body_left_ = static_cast<uint64_t>(*number) + line_end.size();
  text_.clear();
  return std::nullopt;
}

std::optional<Reply> ReplyParser::read_body(std::string_view& input) {
  if (body_left_ > line_end.size()) {
    const size_t taken = std::min<uint64_t>(input.size(), body_left_ - line_end.size());
    if (text_.size() < kept_bytes_) text_ += input.substr(0, std::min(taken, kept_bytes_ - text_.size()));
    input.remove_prefix(taken);
    body_left_ -= taken;
  }
  for (; body_left_ != 0; --body_left_) {
    if (input.empty()) return std::nullopt;
    if (input.front() != line_end[line_end.size() - body_left_]) return Reply{};
    input.remove_prefix(1);
  }
  return Reply{Reply::Kind::bulk, body_bytes_, text_};
}

}  // namespace sherd::cli::bench
