// A plain, blocking connection, for the work before and after the runs.
#pragma once

#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "cli/bench/endpoint.hpp"
#include "cli/bench/interrupts.hpp"
#include "cli/bench/reply_parser.hpp"

namespace sherd::cli::bench {

/// A failure that trying again will not mend.
class Refused : public Error {
 public:
  using Error::Error;
};

class Caller {
 public:
  struct Answer {
    int64_t number = 0;
    std::string text;
  };

  /// Connects and logs in. Every call throws once the server has been silent for `patience`, or `heeded` is reached.
  Caller(const Endpoint& endpoint, Duration patience, Urgency heeded);

  /// Sends `count` commands, and returns the last answer. Throws if any is an error, or not of the `expected` kind.
  Answer ask(std::string_view commands, size_t count, Reply::Kind expected);

 private:
  [[noreturn]] void fail(std::string_view why) const;
  [[noreturn]] void fail_with_reply(std::string_view error) const;
  /// Sends what it can of `unsent`, and returns what has come, which may be nothing.
  std::string_view exchange(std::string_view& unsent);

  std::string address_;
  Duration patience_;
  Urgency heeded_;
  Descriptor socket_;
  ReplyParser parser_;
  std::string received_;
  Instant last_progress_;
};

}  // namespace sherd::cli::bench
