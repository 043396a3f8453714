#include "client/connection.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace sherd::client {
namespace {

constexpr size_t read_bytes = 64 * KiB;
/// So that a long reply does not hold up the application's own event loop.
constexpr size_t turn_bytes = 1 * MiB;
/// A buffer that one large command has grown beyond this is given back.
constexpr size_t kept_bytes = 2 * limits::record_bytes;

void add_header(std::string& output, char kind, size_t number) {
  output += kind;
  output += std::to_string(number);
  output += "\r\n";
}

void empty(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > kept_bytes) buffer.shrink_to_fit();
}

}  // namespace

Words::Words(std::initializer_list<std::string_view> words) {
  for (const std::string_view word : words) add(word);
}

void Words::add(std::string_view word) {
  add_header(bytes, '$', word.size());
  // Otherwise the line end after a large word would double the buffer, and copy it.
  if (const size_t needed = bytes.size() + word.size() + 2; needed > bytes.capacity()) bytes.reserve(needed);
  bytes += word;
  bytes += "\r\n";
  ++count;
}

Connection::Connection(const NodeAddress& address, const TlsContext& tls, const Poller& poller, size_t turn)
    : poller_(poller), turn_(turn), space_(read_bytes) {
  if (address.tls) tls_.emplace(tls, address.endpoint);
  if (!address.socket.empty()) {
    sockaddr_un path{.sun_family = AF_UNIX};
    address.socket.copy(path.sun_path, sizeof path.sun_path - 1);
    dial(reinterpret_cast<const sockaddr*>(&path), sizeof path);
  } else if (const std::optional<Address> numeric = address.endpoint.numeric()) {
    untried_.push_back(*numeric);
    dial_next();
  } else {
    lookup_.emplace(address.endpoint, poller);
  }
}

Connection::~Connection() {
  // A child process may hold a copy of the socket, which would keep the connection open.
  if (socket_) shutdown(socket_.get(), SHUT_RDWR);
}

void Connection::dial(const sockaddr* address, socklen_t length) {
  watch_.reset();
  socket_ = opened(socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "a socket");
  const int on = 1;
  if (address->sa_family != AF_UNIX) setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (connect(socket_.get(), address, length) != 0 && errno != EINPROGRESS) throw Error("{}", describe_errno(errno));
  watch_.emplace(poller_, socket_.get()).want_room(true);
}

void Connection::dial_next() {
  for (;;) {
    sockaddr_storage storage;
    const socklen_t length = untried_.front().to_socket(storage);
    untried_.pop_front();
    try {
      return dial(reinterpret_cast<const sockaddr*>(&storage), length);
    } catch (const Error&) {
      if (untried_.empty()) throw;
    }
  }
}

bool Connection::establish() {
  if (established_) return true;
  if (lookup_) {
    const std::vector<Address> found = lookup_->addresses();
    if (found.empty()) return false;
    lookup_.reset();
    alive_ = true;
    for (size_t index = 0; index < found.size(); ++index) untried_.push_back(found[(turn_ + index) % found.size()]);
    dial_next();
  }
  pollfd state{.fd = socket_.get(), .events = POLLOUT};
  if (poll(&state, 1, 0) != 1) return false;
  int code = 0;
  socklen_t length = sizeof code;
  getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &code, &length);
  if (code == 0) return established_ = alive_ = true;
  if (untried_.empty()) throw Error("{}", describe_errno(code));
  dial_next();
  return false;
}

void Connection::send(const Words& head, const Words& tail) {
  if (sent_ > output_.size() / 2) output_.erase(0, std::exchange(sent_, 0));
  std::string& queue = tls_ ? plaintext_ : output_;
  add_header(queue, '*', head.count + tail.count);
  queue += head.bytes;
  queue += tail.bytes;
}

void Connection::flush() {
  if (!establish()) return;
  if (tls_) {
    if (tls_->shake_hands() && !plaintext_.empty()) {
      tls_->write(plaintext_);
      empty(plaintext_);
    }
    tls_->take_records(output_);
  }
  if (sent_ < output_.size()) {
    const ssize_t count = ::send(socket_.get(), output_.data() + sent_, output_.size() - sent_, MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) throw Error("{}", describe_errno(errno));
    // The kernel takes bytes for a dead peer too. Only room that was missing before shows that the peer reads.
    alive_ |= count > 0 && congested_;
    sent_ += static_cast<size_t>(std::max<ssize_t>(count, 0));
  }
  congested_ = sent_ < output_.size();
  if (!congested_) {
    empty(output_);
    sent_ = 0;
  }
  watch_->want_room(congested_);
}

void Connection::receive() {
  if (!establish()) return;
  for (size_t total = 0; total < turn_bytes; total += space_.size()) {
    const ssize_t count = recv(socket_.get(), space_.data(), space_.size(), 0);
    if (count < 0 && errno == EAGAIN) return;
    if (count <= 0) throw Error("{}", count == 0 ? "it closed the connection" : describe_errno(errno));
    alive_ = true;
    const std::string_view bytes(space_.data(), static_cast<size_t>(count));
    if (tls_) {
      tls_->on_records(bytes);
      decrypt(space_);
    } else {
      reader_.feed(bytes);
    }
    if (bytes.size() < space_.size()) return;
  }
}

void Connection::decrypt(std::span<char> space) {
  if (!tls_->shake_hands()) return;
  while (const size_t count = tls_->read(space)) reader_.feed({space.data(), count});
}

}  // namespace sherd::client
