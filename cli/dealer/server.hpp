// Serves a dealer's conversations on a Redis port. Each connection's input, and the replies that it has not read,
// are bounded: past that it is simply not read from.
#pragma once

#include <list>
#include <vector>

#include "client/dealer/dealer.hpp"
#include "protocol/resp/command_parser.hpp"

namespace sherd::cli {

class DealerServer final : public Stage {
 public:
  DealerServer(dealer::Dealer& dealer, std::unique_ptr<Listener> listener, size_t most_connections)
      : dealer_(dealer), listener_(std::move(listener)), most_connections_(most_connections) {}

  bool poll(Instant now) override;

 private:
  struct Connection {
    std::unique_ptr<Stream> stream;
    std::unique_ptr<dealer::Conversation> conversation;
    resp::CommandParser parser;
    /// What has been read and not yet submitted.
    Buffer input;
    /// A protocol error, which follows the replies that are owed and ends the connection.
    std::string last_words;
    bool ready = false;
  };
  using Place = std::list<Connection>::iterator;

  bool accept();
  void mark_ready(Place place);
  /// False once it is to be closed.
  bool serve(Place place, Instant now);
  /// True if there may be more to read.
  bool read(Connection& connection, Instant now);
  /// Returns how much of the input it has used.
  size_t submit(Connection& connection, std::string_view input, Instant now);

  dealer::Dealer& dealer_;
  std::unique_ptr<Listener> listener_;
  size_t most_connections_;
  std::list<Connection> connections_;
  std::vector<Place> ready_;
  resp::ParsedCommand parsed_;
  /// Shared, so that an idle connection holds no buffer.
  Buffer chunk_{64 * KiB};
};

}  // namespace sherd::cli
