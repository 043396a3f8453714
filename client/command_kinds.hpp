// How each command must be carried. The server's own table says which ones write, so new commands need no new library.
#pragma once

#include <map>
#include <string>

#include "client/reply.hpp"

namespace sherd::client {

enum class Kind : uint8_t {
  /// Until the server's table has been read.
  unknown,
  /// Safe to send again as it is.
  read,
  write,
  blocking,
};

/// In lower case, and cut short if no command's name is that long.
std::string name_of_command(std::string_view word);

/// Throws a Problem if the command sets or needs state of the connection, which a failover would lose.
void require_stateless(std::string_view name);

class CommandKinds {
 public:
  /// From the reply to COMMAND.
  explicit CommandKinds(const Reply& table);

  /// One that the server does not know is a read: it will get the server's error.
  Kind of(const std::string& name, const std::string& subcommand) const;

 private:
  void learn(const Reply& table);

  std::map<std::string, Kind> kinds_;
};

}  // namespace sherd::client
