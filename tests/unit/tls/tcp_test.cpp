#include "link/tls/tcp.hpp"
#include "base/log.hpp"

#include <fcntl.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/unit/tls/loopback.hpp"

namespace sherd::testing {
namespace {

using Catch::Contains;

struct Connected : Loopback {
  std::unique_ptr<Listener> listener = listen_tcp(port.address(), loop);
  Descriptor client = dial();
  std::unique_ptr<Stream> server = accept_from(*listener);

  void send_text(std::string_view text) const {
    REQUIRE(send(client.get(), text.data(), text.size(), 0) == static_cast<ssize_t>(text.size()));
  }
};

class DescriptorFamine {
 public:
  DescriptorFamine() {
    // UBSan needs a pipe to check a type that it has not met, and the listener is about to log.
    log::warning("taking away every descriptor");
    getrlimit(RLIMIT_NOFILE, &usual_);
    const rlimit none{.rlim_cur = 0, .rlim_max = usual_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &none);
  }
  ~DescriptorFamine() { setrlimit(RLIMIT_NOFILE, &usual_); }

 private:
  rlimit usual_{};
};

TEST_CASE_METHOD(Loopback, "TCP carries more than its buffers hold, both ways") {
  const auto listener = listen_tcp(port.address(), loop);
  CHECK(listener->accept() == nullptr);
  const auto client = connect_tcp(port.address(), loop);
  const auto server = accept_from(*listener);
  CHECK(client->peer_address() == port.address());
  CHECK(server->peer_address().is_loopback());
  check_bulk_transfer(*client, *server);
  check_bulk_transfer(*server, *client);
}

TEST_CASE_METHOD(Connected, "after a short read the kernel is not asked again until it announces more") {
  send_text("one");
  turn_until([&] { return read_some(*server) == "one"; });
  send_text("two");
  CHECK(read_some(*server).empty());
  turn_until([&] { return read_some(*server) == "two"; });
}

TEST_CASE_METHOD(Connected, "a close that arrives with the data is noticed, and the other half stays open") {
  send_text("last words");
  shutdown(client.get(), SHUT_WR);
  // Takes the only edge before anything is read.
  loop.turn(100ms);
  std::string heard;
  turn_until([&] {
    heard += read_some(*server);
    return server->ended();
  });
  CHECK(heard == "last words");
  CHECK(server->failure().empty());
  CHECK(server->write(bytes_of("reply")) == 5);
  std::array<char, 5> reply{};
  CHECK(recv(client.get(), reply.data(), reply.size(), MSG_WAITALL) == 5);
}

TEST_CASE_METHOD(Connected, "writing to a peer that has gone fails the stream and raises no signal") {
  client = Descriptor();
  turn_until([&] { return server->write(bytes_of("anyone?")) == 0 && !server->failure().empty(); });
  CHECK(server->ended());
  CHECK(read_some(*server).empty());
}

TEST_CASE_METHOD(Connected, "an accepted socket sends at once, and is not inherited") {
  size_t found = 0;
  for (int number = 0; number < 256; ++number) {
    sockaddr_storage peer{};
    socklen_t length = sizeof peer;
    if (getpeername(number, reinterpret_cast<sockaddr*>(&peer), &length) != 0) continue;
    if (Address::from_socket(peer) != server->peer_address()) continue;
    int no_delay = 0;
    length = sizeof no_delay;
    getsockopt(number, IPPROTO_TCP, TCP_NODELAY, &no_delay, &length);
    CHECK(no_delay != 0);
    CHECK((fcntl(number, F_GETFD) & FD_CLOEXEC) != 0);
    ++found;
  }
  CHECK(found == 1);
}

TEST_CASE_METHOD(Connected, "a busy port is named, and is free again as soon as its listener has gone") {
  CHECK_THAT(error_from([&] { listen_tcp(port.address(), loop); }),
             Contains(port.address().text()) && Contains("is in use"));
  server.reset();
  listener.reset();
  CHECK(listen_tcp(port.address(), loop) != nullptr);
}

TEST_CASE_METHOD(Loopback, "a refused connection shows as a failure") {
  const auto client = connect_tcp(port.address(), loop);
  turn_until([&] { return read_some(*client).empty() && client->ended(); });
  CHECK(client->failure() == describe_errno(ECONNREFUSED));
}

TEST_CASE_METHOD(Loopback, "out of descriptors, a listener rests, and then serves those who waited") {
  const auto listener = listen_tcp(port.address(), loop);
  const Descriptor client = dial();
  size_t wakings = 0;
  size_t accepted = 0;
  std::string dialling;
  {
    const DescriptorFamine famine;
    for (const Instant end = clock.now() + 200ms; clock.now() < end; ++wakings) {
      if (listener->accept()) ++accepted;
      loop.turn(1s);
    }
    dialling = connect_tcp(port.address(), loop)->failure();
  }
  CHECK(accepted == 0);
  CHECK(wakings < 10);
  CHECK(dialling == describe_errno(EMFILE));
  CHECK(accept_from(*listener) != nullptr);
}

enum Verdict : int { as_expected, unexpected, no_namespace };

/// In a network namespace where the kernel has only the dialled port to lend.
Verdict dial_own_port() {
  if (unshare(CLONE_NEWNET) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) return no_namespace;
  if (!(std::ofstream("/proc/sys/net/ipv4/ip_local_port_range") << "40000 40000" << std::flush)) return no_namespace;
  ifreq request{};
  std::memcpy(request.ifr_name, "lo", 3);
  request.ifr_flags = IFF_UP;
  if (ioctl(Descriptor(socket(AF_INET, SOCK_DGRAM, 0)).get(), SIOCSIFFLAGS, &request) != 0) return no_namespace;

  const SystemClock clock;
  EventLoop loop(clock);
  const Address address = *Address::parse("127.0.0.1:40000");
  const auto stream = connect_tcp(address, loop);
  loop.turn(5s);
  const bool refused = stream->write(bytes_of("echo")) == 0 && stream->failure() == describe_errno(ECONNREFUSED);
  return refused && listen_tcp(address, loop) ? as_expected : unexpected;
}

TEST_CASE("a socket that connects to itself is a refused connection, and gives the port back") {
  const pid_t child = fork();
  if (child == 0) _exit(dial_own_port());
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(WIFEXITED(status));
  if (WEXITSTATUS(status) == no_namespace) {
    WARN("skipped: this user cannot set up a network namespace");
  } else {
    CHECK(WEXITSTATUS(status) == as_expected);
  }
}

}  // namespace
}  // namespace sherd::testing
