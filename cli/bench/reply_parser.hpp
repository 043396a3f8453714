// Reads RESP2 replies, other than arrays, from bytes that come in pieces of any size. It passes over the body of a bulk
// string, so its memory is bounded whatever the server sends.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sherd::cli::bench {

struct Reply {
  enum class Kind : uint8_t { status, error, integer, bulk, null, malformed };

  Kind kind = Kind::malformed;
  /// An integer's value, or a bulk string's length.
  int64_t number = 0;
  /// A status, an error, or what was kept of a bulk string. It lasts until the input or the parser next changes.
  std::string_view text;
};

class ReplyParser {
 public:
  static constexpr size_t longest_line = 4096;

  /// Keeps the first `kept_bytes` of each bulk string.
  explicit ReplyParser(size_t kept_bytes = 0) : kept_bytes_(kept_bytes) {}

  /// Takes one reply off the front of `input`, or else all of `input`. After a malformed reply the stream is useless.
  std::optional<Reply> next(std::string_view& input);

 private:
  std::optional<Reply> read_line(std::string_view line);
  std::optional<Reply> read_body(std::string_view& input);

  size_t kept_bytes_;
  /// The start of a line whose end has not come.
  std::string partial_;
  /// What the last reply's text may point into.
  std::string text_;
  int64_t body_bytes_ = 0;
  /// With its CRLF. Zero outside a bulk string.
  uint64_t body_left_ = 0;
};

}  // namespace sherd::cli::bench
