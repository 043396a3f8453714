#include "link/tls/tcp.hpp"

#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/un.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/patience.hpp"
#include "link/tls/tcp_stream.hpp"

namespace sherd {
namespace {

constexpr Duration pause_when_starved = 50ms;
/// The kernel cuts this down to net.core.somaxconn.
constexpr int backlog = 65535;

[[noreturn]] void refuse_to_listen(const Address& address, int code) {
  std::string cause = describe_errno(code);
  if (code == EADDRINUSE) {
    cause =
        fmt::format("port {} is in use. Stop the program that holds it (`ss -tlnp` shows which), or use another port",
                    address.port);
  } else if (code == EADDRNOTAVAIL) {
    cause = fmt::format("{} is not an address of this machine", address.host_text());
  } else if (code == EACCES) {
    cause += ". Ports below 1024 need root or CAP_NET_BIND_SERVICE";
  }
  throw Error("cannot listen on {}: {}", address.text(), cause);
}

Descriptor listening_socket(const Address& address) {
  Descriptor socket(::socket(address.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) refuse_to_listen(address, errno);
  const int on = 1;
  setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  sockaddr_storage local{};
  const socklen_t length = address.to_socket(local);
  const int code = retry_while_busy(
      EADDRINUSE, [&] { return bind(socket.get(), reinterpret_cast<const sockaddr*>(&local), length); });
  if (code != 0) refuse_to_listen(address, code);
  if (listen(socket.get(), backlog) != 0) refuse_to_listen(address, errno);
  return socket;
}

Descriptor listening_socket(const std::filesystem::path& path) {
  const auto refuse = [&](std::string_view cause) { return Error("cannot listen on {}: {}", path.string(), cause); };
  sockaddr_un local{.sun_family = AF_UNIX};
  if (path.native().size() >= sizeof local.sun_path)
    throw refuse(fmt::format("a socket's path may have {} bytes", sizeof local.sun_path - 1));
  path.native().copy(local.sun_path, sizeof local.sun_path);
  const auto* name = reinterpret_cast<const sockaddr*>(&local);
  const auto new_socket = [] { return Descriptor(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)); };

  Descriptor socket = new_socket();
  if (!socket) throw refuse(describe_errno(errno));
  const int code = retry_while_busy(EADDRINUSE, [&] {
    std::error_code ignored;
    const Descriptor probe = new_socket();
    const bool stale = probe && std::filesystem::is_socket(path, ignored) &&
                       connect(probe.get(), name, sizeof local) != 0 && errno == ECONNREFUSED;
    if (stale) unlink(path.c_str());
    return bind(socket.get(), name, sizeof local);
  });
  if (code != 0)
    throw refuse(code == EADDRINUSE ? "another program listens there, or it is not a socket" : describe_errno(code));
  // Nobody can connect before listen().
  if (chmod(path.c_str(), S_IRUSR | S_IWUSR | S_IRGRP | S_IWGRP) != 0 || listen(socket.get(), backlog) != 0)
    throw refuse(describe_errno(errno));
  return socket;
}

Descriptor new_timer(const std::string& place) {
  Descriptor timer(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC));
  if (!timer) throw Error("cannot listen on {}: {}", place, describe_errno(errno));
  return timer;
}

class SocketListener final : public Listener {
 public:
  SocketListener(Descriptor socket, std::string place, EventLoop& loop)
      : place_(std::move(place)),
        loop_(loop),
        socket_(std::move(socket)),
        timer_(new_timer(place_)),
        socket_watch_(loop, socket_.get(), EPOLLIN | EPOLLET, [this](uint32_t) { ready_ = true; }),
        timer_watch_(loop, timer_.get(), EPOLLIN | EPOLLET, [this](uint32_t) { ready_ = true; }) {}

  std::unique_ptr<Stream> accept() override {
    while (ready_) {
      sockaddr_storage peer{};
      socklen_t length = sizeof peer;
      const int accepted =
          accept4(socket_.get(), reinterpret_cast<sockaddr*>(&peer), &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (accepted >= 0) return std::make_unique<TcpStream>(Descriptor(accepted), Address::from_socket(peer), loop_);
      if (errno == EAGAIN) {
        ready_ = starved_ = false;
      } else if (errno != ECONNABORTED) {
        try_again_later(errno);
      }
    }
    return nullptr;
  }

 private:
  /// The callers in the queue raise no second edge, and nothing announces a freed descriptor.
  void try_again_later(int code) {
    ready_ = false;
    const itimerspec once{.it_value = {.tv_nsec = pause_when_starved.count()}};
    timerfd_settime(timer_.get(), 0, &once, nullptr);
    if (std::exchange(starved_, true)) return;
    log::warning("new connections to {} have to wait: {}{}", place_, describe_errno(code),
                 code == EMFILE ? ". Raise the limit with `ulimit -n` or LimitNOFILE" : "");
  }

  std::string place_;
  EventLoop& loop_;
  Descriptor socket_;
  Descriptor timer_;
  Watch socket_watch_;
  Watch timer_watch_;
  bool ready_ = true;
  bool starved_ = false;
};

}  // namespace

std::unique_ptr<Listener> listen_tcp(const Address& address, EventLoop& loop) {
  return std::make_unique<SocketListener>(listening_socket(address), address.text(), loop);
}

std::unique_ptr<Listener> listen_unix(const std::filesystem::path& path, EventLoop& loop) {
  return std::make_unique<SocketListener>(listening_socket(path), path.string(), loop);
}

std::unique_ptr<Stream> connect_tcp(const Address& to, EventLoop& loop) {
  return std::make_unique<TcpStream>(to, loop);
}

}  // namespace sherd
