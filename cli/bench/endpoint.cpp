#include "cli/bench/endpoint.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cerrno>

#include "cli/bench/workload.hpp"

namespace sherd::cli::bench {

Descriptor Endpoint::dial() const {
  Descriptor socket(::socket(address.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) return socket;
  const int on = 1;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const linger discard{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &discard, sizeof discard);
  sockaddr_storage storage;
  const socklen_t length = address.to_socket(storage);
  if (connect(socket.get(), reinterpret_cast<const sockaddr*>(&storage), length) != 0 && errno != EINPROGRESS) {
    const int code = errno;
    socket = {};
    errno = code;
  }
  return socket;
}

std::string Endpoint::greeting() const { return password ? command_of({"AUTH", *password}) : command_of({"PING"}); }

}  // namespace sherd::cli::bench
