// An event loop and a port for tests of real sockets.
#pragma once

#include "base/event_loop.hpp"
#include "base/limits.hpp"
#include "link/stream.hpp"
#include "tests/unit/tls/scratch.hpp"

namespace sherd::testing {

struct Loopback {
  SystemClock clock;
  EventLoop loop{clock};
  ReservedPort port;

  template <typename Condition>
  void turn_until(Condition done) {
    const Instant give_up = clock.now() + 30s;
    while (!done()) {
      if (clock.now() > give_up) FAIL("it never happened");
      loop.turn(1ms);
    }
  }

  /// A blocking socket, connected to the port.
  Descriptor dial() const {
    Descriptor client(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_storage to{};
    const socklen_t length = port.address().to_socket(to);
    REQUIRE(connect(client.get(), reinterpret_cast<sockaddr*>(&to), length) == 0);
    return client;
  }

  auto accept_from(auto& listener) {
    decltype(listener.accept()) stream;
    turn_until([&] { return (stream = listener.accept()) != nullptr; });
    return stream;
  }

  /// Sends more than the kernel holds. Each end acts only when notified, and each offer is from new memory.
  void check_bulk_transfer(Stream& sender, Stream& receiver) {
    std::string sent(12 * MiB, '\0');
    for (size_t index = 0; index < sent.size(); index += 97) sent[index] = static_cast<char>(index % 251);
    std::string received;
    size_t offset = 0;
    bool was_full = false;
    bool may_write = true;
    bool may_read = true;
    sender.on_ready([&] { may_write = true; });
    receiver.on_ready([&] { may_read = true; });
    std::array<std::string, 2> offers;
    size_t attempts = 0;
    Buffer room(50'001);
    turn_until([&] {
      while (may_write && offset < sent.size()) {
        std::string& offer = offers[++attempts % 2];
        offer = sent.substr(offset, 100'003);
        const size_t taken = sender.write(bytes_of(offer));
        offset += taken;
        may_write = taken == offer.size();
        was_full = was_full || !may_write;
        offer.assign(offer.size(), '!');
      }
      while (may_read) {
        const size_t count = receiver.read(room.span());
        received += text_of(room.view().first(count));
        may_read = count == room.size();
      }
      return received.size() >= sent.size() || receiver.ended() || sender.ended();
    });
    sender.on_ready(nullptr);
    receiver.on_ready(nullptr);
    CHECK(sender.failure().empty());
    CHECK(was_full);
    CHECK((received == sent));
  }
};

inline std::string read_some(Stream& stream) {
  std::array<uint8_t, 256> room{};
  return std::string(text_of(ByteView(room).first(stream.read(room))));
}

}  // namespace sherd::testing
