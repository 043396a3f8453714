#include "link/udp/udp_port.hpp"

#include <catch2/catch.hpp>
#include <filesystem>

#include "link/udp/network_namespace.hpp"
#include "tests/unit/ports/traffic.hpp"

using namespace sherd;
using namespace sherd::testing;
using Catch::Contains;

namespace {

constexpr size_t packets = 300;

struct Loopback {
  explicit Loopback(const PortSettings& settings = {.address = address_of("127.0.0.1:0")})
      : one(open_udp_port(settings, packets, traffic.loop)), other(open_udp_port(settings, packets, traffic.loop)) {}

  Traffic traffic;
  std::unique_ptr<DatagramPort> one;
  std::unique_ptr<DatagramPort> other;
};

}  // namespace

TEST_CASE_METHOD(Loopback, "udp: a port describes itself") {
  CHECK(one->kind() == "udp");
  CHECK(one->address().host_text() == "127.0.0.1");
  CHECK(one->address().port != 0);
  CHECK(one->largest_datagram() == 1472);
  CHECK(one->wakes_loop());
}

TEST_CASE_METHOD(Loopback, "udp: every mix of sizes arrives") { check_sizes_both_ways(traffic, *one, *other); }
TEST_CASE_METHOD(Loopback, "udp: held packets can be sent again") { check_sending_again(traffic, *one, *other); }
TEST_CASE_METHOD(Loopback, "udp: the pool is bounded") { check_allowance(traffic, *one, *other, packets); }

TEST_CASE_METHOD(Loopback, "udp: a burst larger than one system call keeps its order") {
  const auto wide = open_udp_port({.address = address_of("127.0.0.1:0")}, 1500, traffic.loop);
  const Datagrams contents = GENERATE(datagrams(0, 1500, {20}), datagrams(0, 200, {20, 30, 40, 50}));
  send(*wide, one->address(), packets_of(*wide, contents));
  CHECK((traffic.collect(*one, contents.size(), *wide) == contents));
}

TEST_CASE_METHOD(Loopback, "udp: the socket is read only after the loop has seen it ready") {
  send(*one, other->address(), packets_of(*one, {"news"}));
  CHECK(other->receive().empty());
  traffic.loop.turn(10s);
  CHECK(other->receive().size() == 1);
}

TEST_CASE_METHOD(Loopback, "udp: the packet freed last is lent first") {
  std::vector<Packet> held = packets_of(*one, datagrams(0, 3, {1}));
  const uint8_t* warm = held[1].data();
  held[0] = Packet();
  held[1] = Packet();
  CHECK(packets_of(*one, {"x"}).front().data() == warm);
}

TEST_CASE_METHOD(Loopback, "udp: what cannot be sent is dropped, and the port carries on") {
  const std::vector<Packet> lost = packets_of(*one, datagrams(0, 10, {100}));
  send(*one, address_of("127.0.0.1:0"), lost);
  send(*one, address_of("[::1]:0"), lost);
  CHECK(traffic.delivers(*one, *other, datagrams(10, 10, {100})));
}

TEST_CASE_METHOD(Loopback, "udp: bursts that go together reach their own peers, past one that cannot be sent") {
  const auto sender = open_udp_port({.address = address_of("127.0.0.1:0")}, 1500, traffic.loop);
  // The second has more runs than one system call takes.
  const Datagrams first = GENERATE(datagrams(0, 3, {100}), datagrams(0, 200, {20, 30, 40, 50}));
  const Datagrams last = datagrams(200, 100, {1472, 1472, 9});
  const std::array held{packets_of(*sender, first), packets_of(*sender, datagrams(0, 5, {7})), std::vector<Packet>(),
                        packets_of(*sender, last)};
  const std::array addresses{one->address(), address_of("127.0.0.1:0"), one->address(), other->address()};
  std::array<std::vector<const Packet*>, 4> pointers;
  std::vector<DatagramPort::Burst> bursts;
  for (size_t index = 0; index < held.size(); ++index) {
    for (const Packet& packet : held[index]) pointers[index].push_back(&packet);
    bursts.push_back({&addresses[index], pointers[index]});
  }
  sender->send_each(bursts);
  CHECK((traffic.collect(*one, first.size(), *sender) == first));
  CHECK((traffic.collect(*other, last.size(), *sender) == last));
}

TEST_CASE_METHOD(Loopback, "udp: what stops a port from opening is named") {
  const auto open = [&](const PortSettings& settings) { return open_udp_port(settings, 1, traffic.loop); };
  const Address free = address_of("127.0.0.1:0");
  CHECK_THROWS_WITH(open({.address = one->address()}), Contains(one->address().text()) && Contains("in use"));
  CHECK_THROWS_WITH(open({.address = free, .mtu = 100}), Contains("from 1280 to 9000"));
  CHECK_THROWS_WITH(open({.address = free, .network_namespace = "/no/such"}), Contains("namespace /no/such"));
}

TEST_CASE("udp: inside a network namespace") {
  if (!can_make_namespaces()) return;
  const auto thread_namespace = [] { return std::filesystem::read_symlink("/proc/thread-self/ns/net"); };
  const auto home = thread_namespace();
  const Descriptor away = make_network_namespace();
  PortSettings settings{.address = address_of("127.0.0.1:0"), .network_namespace = namespace_path(away)};
  ip(settings.network_namespace, "link set lo up");

  SECTION("the port has the namespace's addresses") {
    settings.address = address_of("198.18.9.1:0");
    CHECK_THROWS_WITH(Loopback(settings), Contains("no interface has that address"));
    ip(settings.network_namespace, "address add 198.18.9.1/32 dev lo");
    Loopback inside(settings);
    CHECK(inside.traffic.delivers(*inside.one, *inside.other, datagrams(0, 10, {100})));
  }
  SECTION("IPv6") {
    settings.address = address_of("[::1]:0");
    Loopback inside(settings);
    CHECK(inside.one->largest_datagram() == 1452);
    check_sizes_both_ways(inside.traffic, *inside.one, *inside.other);
  }
  SECTION("a route that refuses to segment still delivers") {
    ip(settings.network_namespace, "link set lo mtu 1300");
    Loopback inside(settings);
    check_sizes_both_ways(inside.traffic, *inside.one, *inside.other);
  }
  SECTION("a file that is no namespace is named") {
    settings.network_namespace = "/dev/null";
    CHECK_THROWS_WITH(Loopback(settings), Contains("/dev/null is not a network namespace"));
  }
  CHECK(thread_namespace() == home);
}
