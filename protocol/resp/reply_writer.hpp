// Appends replies in RESP2 or RESP3. Callers say what a reply means, and the version decides how it is spelled.
#pragma once

#include <string_view>

#include "base/bytes.hpp"

namespace sherd::resp {

enum class Version : uint8_t { resp2 = 2, resp3 = 3 };

class ReplyWriter {
 public:
  /// Once the buffer would pass `room`, replies are only measured, and what it holds of them is of no use.
  ReplyWriter(Buffer& out, Version version, size_t room = SIZE_MAX) : out_(out), version_(version), room_(room) {}

  Version version() const { return version_; }
  void set_version(Version version) { version_ = version; }
  /// Of the buffer, if it had all the room.
  size_t size() const { return out_.size() + left_out_; }
  bool overflowed() const { return left_out_ != 0; }

  void ok() { raw("+OK\r\n"); }
  void status(std::string_view text) { line('+', text); }
  /// `text` starts with a code such as ERR. It may quote a client: line breaks become spaces.
  void error(std::string_view text) { line('-', text); }
  void integer(int64_t value) { header(':', value); }
  void count(size_t value) { header(':', static_cast<int64_t>(value)); }
  void bulk(std::string_view bytes);
  /// With 17 significant digits, as Redis 7.0 gives a score.
  void real(double value);
  /// Text to be shown as it is.
  void verbatim(std::string_view text);
  void null() { raw(version_ == Version::resp3 ? "_\r\n" : "$-1\r\n"); }
  void null_array() { raw(version_ == Version::resp3 ? "_\r\n" : "*-1\r\n"); }

  /// The elements follow.
  void array(size_t elements) { header('*', static_cast<int64_t>(elements)); }
  void set(size_t elements) { header(version_ == Version::resp3 ? '~' : '*', static_cast<int64_t>(elements)); }
  void push(size_t elements) { header(version_ == Version::resp3 ? '>' : '*', static_cast<int64_t>(elements)); }
  void map(size_t pairs);

  /// Bytes that are RESP already.
  void raw(std::string_view encoded) {
    if (has_room(encoded.size())) out_.append(encoded);
  }

 private:
  bool has_room(size_t bytes) {
    if (left_out_ == 0 && out_.size() + bytes <= room_) return true;
    left_out_ += bytes;
    return false;
  }
  void line(char type, std::string_view text);
  void header(char type, int64_t number);

  Buffer& out_;
  Version version_;
  size_t room_;
  size_t left_out_ = 0;
};

}  // namespace sherd::resp
