// A server's reply as a tree, and the reader that builds such trees from RESP2 or RESP3 as the bytes come.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "client/include/sherd.h"

struct sherd_reply {
  sherd_type type = SHERD_TYPE_NULL;
  int64_t integer = 0;
  std::string text;
  std::vector<sherd_reply> elements;

  bool is_error() const { return type == SHERD_TYPE_ERROR; }
  /// Whether it is an error that opens with these whole words.
  bool is_error(std::string_view words) const {
    return is_error() && text.starts_with(words) && (text.size() == words.size() || text[words.size()] == ' ');
  }
};

namespace sherd::client {

using Reply = sherd_reply;

/// It looks at each byte once, and what it allocates grows with the bytes that came, not with the sizes they claim.
class ReplyReader {
 public:
  /// Throws an Error if the bytes are not RESP. The replies that came before them can still be taken.
  void feed(std::string_view bytes);
  std::optional<Reply> take();

 private:
  struct Aggregate {
    Reply reply;
    size_t count;
  };
  struct Bulk {
    Reply reply;
    /// With the line end.
    size_t missing;
    bool verbatim;
  };

  void on_line(char kind, std::string_view rest);
  void start_aggregate(sherd_type type, int64_t count);
  void finish_bulk();
  void finish(Reply reply);

  std::string line_;
  std::optional<Bulk> bulk_;
  std::vector<Aggregate> open_;
  std::deque<Reply> ready_;
};

}  // namespace sherd::client
