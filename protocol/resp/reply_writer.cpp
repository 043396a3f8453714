#include "protocol/resp/reply_writer.hpp"

#include <array>
#include <charconv>

#include "protocol/resp/integer.hpp"

namespace sherd::resp {

void ReplyWriter::bulk(std::string_view bytes) {
  header('$', static_cast<int64_t>(bytes.size()));
  if (!has_room(bytes.size() + 2)) return;
  out_.reserve(out_.size() + bytes.size() + 2);
  out_.append(bytes);
  out_.append("\r\n");
}

void ReplyWriter::real(double value) {
  std::array<char, 32> room{};
  char* const end = std::to_chars(room.data(), room.data() + room.size(), value, std::chars_format::general, 17).ptr;
  const std::string_view text(room.data(), end);
  version_ == Version::resp3 ? line(',', text) : bulk(text);
}

void ReplyWriter::verbatim(std::string_view text) {
  if (version_ == Version::resp2) return bulk(text);
  constexpr std::string_view format = "txt:";
  header('=', static_cast<int64_t>(format.size() + text.size()));
  raw(format);
  raw(text);
  raw("\r\n");
}

void ReplyWriter::map(size_t pairs) {
  if (version_ == Version::resp2) return array(2 * pairs);
  header('%', static_cast<int64_t>(pairs));
}

void ReplyWriter::line(char type, std::string_view text) {
  if (!has_room(1 + text.size() + 2)) return;
  uint8_t* to = out_.extend(1 + text.size());
  *to++ = static_cast<uint8_t>(type);
  for (const char letter : text) *to++ = static_cast<uint8_t>(letter == '\r' || letter == '\n' ? ' ' : letter);
  out_.append("\r\n");
}

void ReplyWriter::header(char type, int64_t number) {
  std::array<char, 1 + longest_integer + 2> text{type};
  char* end = std::to_chars(text.data() + 1, text.data() + 1 + longest_integer, number).ptr;
  *end++ = '\r';
  *end++ = '\n';
  raw(std::string_view(text.data(), end));
}

}  // namespace sherd::resp
