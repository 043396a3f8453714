// What a client is told before it starts. Each value is checked as it is set.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/endpoint.hpp"

namespace sherd::client {

struct NodeAddress {
  /// As it was written.
  std::string text;
  /// If there is a `socket`, the other two are not used.
  std::string socket;
  Endpoint endpoint;
  bool tls = false;

  /// HOST:PORT, tls://HOST:PORT or unix:PATH. Throws a Problem.
  static NodeAddress parse(std::string_view text);
};

struct Options {
  std::vector<NodeAddress> addresses;
  std::optional<std::string> user;
  std::optional<std::string> password;
  /// Both are absolute, since they are read again for each connection. Either may be empty.
  std::string password_file;
  std::string tls_authority;
  uint32_t database = 0;
  Duration timeout = 15s;
  Duration patience = 1s;

  /// Throws a Problem, and then changes nothing.
  void set(std::string_view name, std::string_view value);
};

/// Throws a Problem.
std::string read_password(const std::string& file);

}  // namespace sherd::client
