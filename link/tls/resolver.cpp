#include "link/tls/resolver.hpp"

#include <netdb.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "link/tls/tcp.hpp"

namespace sherd {
namespace {

constexpr Duration answer_lifetime = 5s;

/// Shared by all who dial one endpoint, so a resolver that hangs costs one thread.
struct Lookup {
  Descriptor bell{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
  /// A child has no thread to finish its parent's.
  pid_t process = getpid();
  std::atomic<bool> done = false;
  /// These are set before `done`.
  std::optional<Address> address;
  std::string problem;
  Instant stale_at;
};

std::shared_ptr<const Lookup> look_up(const Endpoint& endpoint) {
  static std::mutex mutex;
  // Never freed, since a library's thread may still use it while the process exits.
  static auto& lookups = *new std::map<Endpoint, std::shared_ptr<Lookup>>;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Lookup>& latest = lookups[endpoint];
  if (latest && latest->process == getpid() && (!latest->done || SystemClock().now() < latest->stale_at)) return latest;
  auto lookup = std::make_shared<Lookup>();
  std::thread([endpoint, lookup] {
    try {
      lookup->address = resolve(endpoint);
    } catch (const Error& error) {
      lookup->problem = error.what();
    }
    lookup->stale_at = SystemClock().now() + (lookup->address ? answer_lifetime : 1s);
    lookup->done = true;
    eventfd_write(lookup->bell.get(), 1);
  }).detach();
  return latest = lookup;
}

class NamedStream final : public Stream {
 public:
  NamedStream(const Endpoint& to, EventLoop& loop) : loop_(loop) {
    try {
      lookup_ = look_up(to);
      // One loop may watch a descriptor only once.
      bell_ = Descriptor(dup(lookup_->bell.get()));
      watch_.emplace(loop, bell_.get(), EPOLLIN | EPOLLET, [this](uint32_t) { notify_(); });
    } catch (const std::exception& error) {
      failure_ = error.what();
    }
  }

  size_t read(MutableBytes into) override { return connected() ? stream_->read(into) : 0; }
  size_t write(ByteView bytes) override { return connected() ? stream_->write(bytes) : 0; }
  bool ended() const override { return stream_ ? stream_->ended() : !failure_.empty(); }
  const std::string& failure() const override { return stream_ ? stream_->failure() : failure_; }
  Address peer_address() const override { return stream_ ? stream_->peer_address() : Address{}; }
  void on_ready(std::function<void()> notify) override { notify_ = std::move(notify); }

 private:
  bool connected() {
    if (stream_ || !failure_.empty() || !lookup_->done) return stream_ != nullptr;
    watch_.reset();
    failure_ = lookup_->problem;
    if (!lookup_->address) return false;
    stream_ = connect_tcp(*lookup_->address, loop_);
    stream_->on_ready([this] { notify_(); });
    return true;
  }

  EventLoop& loop_;
  std::shared_ptr<const Lookup> lookup_;
  Descriptor bell_;
  std::optional<Watch> watch_;
  std::function<void()> notify_ = [] {};
  std::unique_ptr<Stream> stream_;
  std::string failure_;
};

}  // namespace

Address resolve(const Endpoint& endpoint) {
  if (const std::optional<Address> numeric = endpoint.numeric()) return *numeric;
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int code = getaddrinfo(endpoint.host.c_str(), nullptr, &hints, &first); code != 0 || first == nullptr) {
    throw Error("cannot look {} up: {}", endpoint.host, gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> answers(first, freeaddrinfo);
  const addrinfo* chosen = first;
  for (const addrinfo* each = first; each != nullptr && chosen->ai_family != AF_INET; each = each->ai_next) {
    if (each->ai_family == AF_INET) chosen = each;
  }
  sockaddr_storage storage{};
  std::memcpy(&storage, chosen->ai_addr, chosen->ai_addrlen);
  Address address = Address::from_socket(storage);
  address.port = endpoint.port;
  return address;
}

std::unique_ptr<Stream> dial_tcp(const Endpoint& to, EventLoop& loop) {
  if (const std::optional<Address> numeric = to.numeric()) return connect_tcp(*numeric, loop);
  return std::make_unique<NamedStream>(to, loop);
}

}  // namespace sherd
