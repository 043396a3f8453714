// The Redis that is copied, over one connection. It never reconnects: a cursor means nothing to a server that has
// restarted.
#pragma once

#include "cli/import/import.hpp"
#include "cli/import/time_limit.hpp"
#include "client/connection.hpp"

namespace sherd::cli::importing {

using client::Reply;

class Source {
 public:
  /// Logs in. Each of these throws an Error if the server is lost, or is no Redis.
  Source(const ImportOptions& options, const TimeLimit& limit);

  void send(const client::Words& command) { connection_->send(command); }
  /// The next reply, which may be an error.
  Reply receive();
  /// With nothing else under way. An error is thrown.
  Reply ask(std::initializer_list<std::string_view> command);
  /// The value of one line of INFO's text, or empty.
  static std::string field_of(std::string_view info, std::string_view name);

 private:
  client::NodeAddress address_;
  const TimeLimit& limit_;
  client::Poller poller_;
  std::optional<client::Connection> connection_;
};

}  // namespace sherd::cli::importing
