#include "client/lookup.hpp"

#include <netdb.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

#include "base/error.hpp"
#include "client/blocked_signals.hpp"

namespace sherd::client {

struct Lookup::Answer {
  ~Answer() {
    if (list != nullptr) freeaddrinfo(list);
  }

  Descriptor bell = opened(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "an eventfd");
  /// The two below belong to the thread until this is set.
  std::atomic<bool> ready = false;
  int code = 0;
  addrinfo* list = nullptr;
};

Lookup::Lookup(const Endpoint& endpoint, const Poller& poller)
    : answer_(std::make_shared<Answer>()), watch_(poller, answer_->bell.get()) {
  const BlockedSignals blocked;
  std::thread([answer = answer_, host = endpoint.host, port = std::to_string(endpoint.port)] {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    answer->code = getaddrinfo(host.c_str(), port.c_str(), &hints, &answer->list);
    answer->ready = true;
    eventfd_write(answer->bell.get(), 1);
  }).detach();
}

std::vector<Address> Lookup::addresses() const {
  if (!answer_->ready) return {};
  if (answer_->code != 0) throw Error("cannot look up its name: {}", gai_strerror(answer_->code));
  std::vector<Address> found;
  for (const addrinfo* entry = answer_->list; entry != nullptr; entry = entry->ai_next) {
    sockaddr_storage storage{};
    std::memcpy(&storage, entry->ai_addr, entry->ai_addrlen);
    const Address address = Address::from_socket(storage);
    found.insert(address.ipv6 ? found.end() : std::ranges::find(found, true, &Address::ipv6), address);
  }
  return found;
}

}  // namespace sherd::client
