#include "client/reply.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "protocol/resp/integer.hpp"

namespace sherd::client {
namespace {

/// A script can put a whole value in a status.
constexpr size_t longest_line = limits::reply_bytes;
/// A tree is freed by recursion.
constexpr size_t deepest = 1024;
constexpr std::string_view kinds = "+-:_#,($!=*~%";
constexpr std::string_view line_end = "\r\n";
/// Such as "txt:".
constexpr size_t verbatim_prefix = 4;

void require(bool condition) {
  if (!condition) throw Error("its reply is not in the Redis protocol");
}

int64_t number_in(std::string_view text) {
  const std::optional<int64_t> number = resp::parse_integer(text);
  require(number.has_value());
  return *number;
}

}  // namespace

void ReplyReader::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    if (bulk_) {
      const size_t count = std::min(bytes.size(), bulk_->missing);
      bulk_->reply.text.append(bytes.substr(0, count));
      bytes.remove_prefix(count);
      bulk_->missing -= count;
      if (bulk_->missing == 0) finish_bulk();
      continue;
    }
    const size_t count = std::min(bytes.find('\n'), bytes.size() - 1) + 1;
    line_.append(bytes.substr(0, count));
    bytes.remove_prefix(count);
    require(kinds.find(line_.front()) != std::string_view::npos && line_.size() <= longest_line);
    if (line_.back() != '\n') return;
    require(line_.ends_with(line_end));
    on_line(line_.front(), std::string_view(line_).substr(1, line_.size() - 1 - line_end.size()));
    line_.clear();
  }
}

void ReplyReader::on_line(char kind, std::string_view rest) {
  switch (kind) {
    case '+':
      return finish({.type = SHERD_TYPE_STATUS, .text = std::string(rest)});
    case '-':
      return finish({.type = SHERD_TYPE_ERROR, .text = std::string(rest)});
    case ',':
      return finish({.type = SHERD_TYPE_DOUBLE, .text = std::string(rest)});
    case '(':
      return finish({.type = SHERD_TYPE_STRING, .text = std::string(rest)});
    case ':':
      return finish({.type = SHERD_TYPE_INTEGER, .integer = number_in(rest)});
    case '#':
      return finish({.type = SHERD_TYPE_BOOLEAN, .integer = rest == "t" ? 1 : 0});
    case '_':
      return finish({});
    default:
      break;
  }
  const int64_t count = number_in(rest);
  require(count >= -1 && count <= UINT32_MAX);
  if (count == -1) return finish({});
  if (kind == '*') return start_aggregate(SHERD_TYPE_ARRAY, count);
  if (kind == '~') return start_aggregate(SHERD_TYPE_SET, count);
  if (kind == '%') return start_aggregate(SHERD_TYPE_MAP, 2 * count);
  bulk_ = Bulk{{.type = kind == '!' ? SHERD_TYPE_ERROR : SHERD_TYPE_STRING},
               static_cast<size_t>(count) + line_end.size(),
               kind == '='};
  bulk_->reply.text.reserve(std::min(bulk_->missing, 2 * limits::record_bytes));
}

void ReplyReader::start_aggregate(sherd_type type, int64_t count) {
  if (count == 0) return finish({.type = type});
  if (open_.size() == deepest) throw Error("its reply is nested over {} deep", deepest);
  open_.push_back({{.type = type}, static_cast<size_t>(count)});
}

void ReplyReader::finish_bulk() {
  Bulk bulk = std::move(*bulk_);
  bulk_.reset();
  std::string& text = bulk.reply.text;
  require(text.ends_with(line_end));
  text.resize(text.size() - line_end.size());
  if (bulk.verbatim) text.erase(0, verbatim_prefix);
  finish(std::move(bulk.reply));
}

void ReplyReader::finish(Reply reply) {
  for (; !open_.empty(); open_.pop_back()) {
    Aggregate& parent = open_.back();
    parent.reply.elements.push_back(std::exchange(reply, {}));
    if (parent.reply.elements.size() < parent.count) return;
    reply = std::move(parent.reply);
  }
  ready_.push_back(std::move(reply));
}

std::optional<Reply> ReplyReader::take() {
  if (ready_.empty()) return std::nullopt;
  Reply reply = std::move(ready_.front());
  ready_.pop_front();
  return reply;
}

}  // namespace sherd::client
