#include "protocol/resp/reply_writer.hpp"

#include <array>
#include <charconv>

#include "protocol/resp/integer.hpp"

namespace sherd::resp {

void ReplyWriter::bulk(std::string_view bytes) {
  header('$', static_cast<int64_t>(bytes.size()));
  out_.reserve(out_.size() + bytes.size() + 2);
  out_.append(bytes);
  out_.append("\r\n");
}

void ReplyWriter::verbatim(std::string_view text) {
  if (version_ == Version::resp2) return bulk(text);
  constexpr std::string_view format = "txt:";
  header('=', static_cast<int64_t>(format.size() + text.size()));
  out_.append(format);
  out_.append(text);
  out_.append("\r\n");
}

void ReplyWriter::map(size_t pairs) {
  if (version_ == Version::resp2) return array(2 * pairs);
  header('%', static_cast<int64_t>(pairs));
}

void ReplyWriter::line(char type, std::string_view text) {
  uint8_t* to = out_.extend(1 + text.size());
  *to++ = static_cast<uint8_t>(type);
  for (const char letter : text) *to++ = static_cast<uint8_t>(letter == '\r' || letter == '\n' ? ' ' : letter);
  out_.append("\r\n");
}

void ReplyWriter::header(char type, int64_t number) {
  std::array<char, 1 + longest_integer> text{type};
  const char* end = std::to_chars(text.data() + 1, text.data() + text.size(), number).ptr;
  out_.append(std::string_view(text.data(), end));
  out_.append("\r\n");
}

}  // namespace sherd::resp
