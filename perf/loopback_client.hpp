// What the load generators for a dealer share.
#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>

#include <vector>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace sherd {

inline void append_command(std::string& out, const std::vector<std::string>& words) {
  out += fmt::format("*{}\r\n", words.size());
  for (const std::string& word : words) out += fmt::format("${}\r\n{}\r\n", word.size(), word);
}

/// It blocks.
inline Descriptor connect_to_loopback(uint16_t port) {
  Descriptor connection(socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const int on = 1;
  setsockopt(connection.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw Error("cannot connect to port {}: {}", port, describe_errno(errno));
  }
  return connection;
}

}  // namespace sherd
