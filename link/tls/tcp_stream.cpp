#include "link/tls/tcp_stream.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

#include <cerrno>

#include "base/error.hpp"

namespace sherd {
namespace {

/// Dialling a local port that nobody listens on connects the socket to itself if the kernel picks that very port.
bool connected_to_itself(int socket, const Address& peer) {
  sockaddr_storage local{};
  socklen_t length = sizeof local;
  return getsockname(socket, reinterpret_cast<sockaddr*>(&local), &length) == 0 && Address::from_socket(local) == peer;
}

}  // namespace

TcpStream::TcpStream(Descriptor socket, const Address& peer, EventLoop& loop)
    : socket_(std::move(socket)), peer_(peer), readable_(true), writable_(true) {
  start_watching(loop);
}

TcpStream::TcpStream(const Address& peer, EventLoop& loop)
    : socket_(::socket(peer.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)), peer_(peer), connecting_(true) {
  if (!socket_) {
    fail(describe_errno(errno));
    return;
  }
  // So that the port which the kernel lends us never keeps a restarting neighbour from listening on it.
  const int on = 1;
  setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  sockaddr_storage to{};
  const socklen_t length = peer.to_socket(to);
  if (::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&to), length) != 0 && errno != EINPROGRESS) {
    fail(describe_errno(errno));
    return;
  }
  start_watching(loop);
}

size_t TcpStream::read(MutableBytes into) {
  if (!readable_ || ended_ || into.empty() || !connected()) return 0;
  const ssize_t count = recv(socket_.get(), into.data(), into.size(), 0);
  if (count > 0) {
    if (static_cast<size_t>(count) < into.size() && short_read_drains_) readable_ = false;
    return static_cast<size_t>(count);
  }
  if (count == 0) {
    ended_ = true;
  } else if (errno == EAGAIN) {
    readable_ = false;
  } else {
    fail(describe_errno(errno));
  }
  return 0;
}

size_t TcpStream::write(ByteView bytes) {
  if (!writable_ || bytes.empty() || !connected()) return 0;
  const ssize_t count = send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count < 0 && errno != EAGAIN) fail(describe_errno(errno));
  const size_t taken = count < 0 ? 0 : static_cast<size_t>(count);
  if (taken < bytes.size()) writable_ = false;
  return taken;
}

void TcpStream::start_watching(EventLoop& loop) {
  const int on = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  try {
    watch_.emplace(loop, socket_.get(), EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI | EPOLLET,
                   [this](uint32_t events) { note(events); });
  } catch (const Error& error) {
    fail(error.what());
  }
}

void TcpStream::note(uint32_t events) {
  constexpr uint32_t broken = EPOLLERR | EPOLLHUP;
  if ((events & (broken | EPOLLRDHUP | EPOLLPRI)) != 0) short_read_drains_ = false;
  // An owner that only reads must also get to learn how the attempt to connect went.
  if ((events & (broken | EPOLLRDHUP | EPOLLIN)) != 0 || connecting_) readable_ = true;
  if ((events & (broken | EPOLLOUT)) != 0) writable_ = true;
  if (notify_) notify_();
}

bool TcpStream::connected() {
  if (!std::exchange(connecting_, false)) return true;
  int code = 0;
  socklen_t length = sizeof code;
  if (getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &code, &length) != 0) code = errno;
  if (code == 0 && connected_to_itself(socket_.get(), peer_)) {
    // Reset it, so that the port is free at once for whoever is meant to listen there.
    const linger abort{.l_onoff = 1, .l_linger = 0};
    setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &abort, sizeof abort);
    code = ECONNREFUSED;
  }
  if (code != 0) fail(describe_errno(code));
  return code == 0;
}

void TcpStream::fail(std::string reason) {
  failure_ = std::move(reason);
  ended_ = true;
  readable_ = writable_ = false;
  watch_.reset();
  socket_ = Descriptor();
}

}  // namespace sherd
