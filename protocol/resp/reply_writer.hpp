// Appends replies in RESP2 or RESP3. Callers say what a reply means, and the version decides how it is spelled.
#pragma once

#include <string_view>

#include "base/bytes.hpp"

namespace sherd::resp {

enum class Version : uint8_t { resp2 = 2, resp3 = 3 };

class ReplyWriter {
 public:
  ReplyWriter(Buffer& out, Version version) : out_(out), version_(version) {}

  void set_version(Version version) { version_ = version; }

  void ok() { out_.append("+OK\r\n"); }
  void status(std::string_view text) { line('+', text); }
  /// `text` starts with a code such as ERR. It may quote a client: line breaks become spaces.
  void error(std::string_view text) { line('-', text); }
  void integer(int64_t value) { header(':', value); }
  void count(size_t value) { header(':', static_cast<int64_t>(value)); }
  void bulk(std::string_view bytes);
  /// Text to be shown as it is.
  void verbatim(std::string_view text);
  void null() { out_.append(version_ == Version::resp3 ? "_\r\n" : "$-1\r\n"); }

  /// The elements follow.
  void array(size_t elements) { header('*', static_cast<int64_t>(elements)); }
  void set(size_t elements) { header(version_ == Version::resp3 ? '~' : '*', static_cast<int64_t>(elements)); }
  void map(size_t pairs);

 private:
  void line(char type, std::string_view text);
  void header(char type, int64_t number);

  Buffer& out_;
  Version version_;
};

}  // namespace sherd::resp
