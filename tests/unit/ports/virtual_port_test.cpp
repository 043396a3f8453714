// The DPDK ports that need no privileges: ring and memif.
#include <sched.h>

#include <catch2/catch.hpp>
#include <fstream>
#include <future>

#include "dataplane/dpdk/dpdk_port.hpp"
#include "tests/unit/ports/echo_process.hpp"
#include "tests/unit/ports/scratch_folder.hpp"
#include "tests/unit/ports/traffic.hpp"

using namespace sherd;
using namespace sherd::testing;
using Catch::Contains;

namespace {

constexpr size_t packets = 500;

PortSettings ring(std::string_view address, const std::string& name = "cable") {
  return {.driver = PortDriver::ring, .address = address_of(address), .device = name};
}

struct Ports {
  std::unique_ptr<DatagramPort> open(const PortSettings& settings) {
    return open_dpdk_port(settings, packets, traffic.loop);
  }
  Traffic traffic;
};

struct RingPair : Ports {
  std::unique_ptr<DatagramPort> one = open(ring("198.18.0.1:7400"));
  std::unique_ptr<DatagramPort> other = open(ring("198.18.0.2:7401"));
};

}  // namespace

TEST_CASE_METHOD(Ports, "dpdk: starting leaves the thread's cores alone, and no folder behind") {
  cpu_set_t before;
  cpu_set_t after;
  REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
  const auto port = open(ring("198.18.0.1:7400"));
  REQUIRE(sched_getaffinity(0, sizeof after, &after) == 0);
  CHECK(CPU_EQUAL(&before, &after));
  for (const char* root : {"/var/run", "/tmp"}) {
    CHECK(access((root + ("/dpdk/sherd-" + std::to_string(getpid()))).c_str(), F_OK) != 0);
  }
  CHECK(port->kind() == "ring");
  CHECK(port->largest_datagram() == 1472);
  CHECK_FALSE(port->wakes_loop());
}

TEST_CASE_METHOD(RingPair, "ring: every mix of sizes arrives") { check_sizes_both_ways(traffic, *one, *other); }
TEST_CASE_METHOD(RingPair, "ring: held packets can be sent again") { check_sending_again(traffic, *one, *other); }
TEST_CASE_METHOD(RingPair, "ring: the pool is bounded") { check_allowance(traffic, *one, *other, packets); }
TEST_CASE_METHOD(RingPair, "ring: no mbuf leaks") { check_long_run(traffic, *one, *other, packets); }

TEST_CASE_METHOD(RingPair, "ring: one thread after another may use a port") {
  for (size_t turn = 0; turn < 4; ++turn) {
    CHECK(std::async(std::launch::async, [&] {
            return traffic.delivers(*one, *other, datagrams(turn, 200, {99}));
          }).get());
    CHECK(traffic.delivers(*other, *one, datagrams(turn, 200, {99})));
  }
}

TEST_CASE_METHOD(RingPair, "ring: what a full ring or a silent neighbour drops goes back to the pool") {
  REQUIRE(traffic.delivers(*one, *other, {"resolved"}));
  const Datagrams contents = datagrams(0, packets, {30});
  for (uint8_t round = 0; round < 20; ++round) {
    send(*one, other->address(), packets_of(*one, contents));
    Address nobody = address_of("198.18.0.100:7400");
    nobody.host[3] += round;
    send(*one, nobody, packets_of(*one, contents));
  }
  CHECK(traffic.collect(*other, 20 * packets, *one, 200ms).size() < 2048);
  CHECK(traffic.delivers(*one, *other, contents));
}

TEST_CASE_METHOD(Ports, "ring: tagged frames of every size arrive") {
  PortSettings one = ring("198.18.0.1:7400");
  PortSettings other = ring("198.18.0.2:7400");
  one.vlan = other.vlan = 4094;
  check_sizes_both_ways(traffic, *open(one), *open(other));
}

TEST_CASE_METHOD(Ports, "arp: an unanswered request is repeated, and the datagrams wait") {
  const auto one = open(ring("198.18.0.1:7400"));
  const Datagrams contents = datagrams(0, 10, {50});
  auto other = open(ring("198.18.0.3:7400"));
  send(*one, address_of("198.18.0.2:7400"), packets_of(*one, contents));
  CHECK(other->receive().empty());  // It takes the request off the cable, and must not answer.
  other.reset();
  other = open(ring("198.18.0.2:7400"));
  CHECK(traffic.collect(*other, contents.size(), *one) == contents);
}

TEST_CASE_METHOD(Ports, "arp: other subnets are reached through the gateway only") {
  PortSettings settings = ring("198.18.0.1:7400");
  const Address far = address_of("198.19.0.1:7400");
  const bool has_gateway = GENERATE(true, false);
  if (has_gateway) settings.gateway = address_of("198.18.0.254:0");
  const auto near = open(settings);
  // The cable's other end first answers as the gateway, then listens as the host beyond it.
  auto other_end = open(ring("198.18.0.254:7400"));
  send(*near, far, packets_of(*near, {"over the hills"}));
  CHECK(other_end->receive().empty());
  other_end.reset();
  other_end = open(ring(far.text()));
  CHECK(traffic.collect(*other_end, 1, *near, has_gateway ? 10s : 100ms).size() == (has_gateway ? 1 : 0));
}

TEST_CASE_METHOD(RingPair, "dpdk: what stops a port from opening is named") {
  CHECK_THROWS_WITH(open(ring("198.18.0.3:7400")), Contains("already joins two ports"));
  CHECK_THROWS_WITH(open(ring("[::1]:7400", "spare")), Contains("IPv4"));
  CHECK_THROWS_WITH(open(ring("0.0.0.0:7400", "spare")), Contains("one particular"));
  CHECK_THROWS_WITH(open(ring("198.18.0.3:0", "spare")), Contains("UDP port"));
  CHECK_THROWS_WITH(open(ring("198.18.0.3:7400", "")), Contains("needs a device"));
  PortSettings settings = ring("198.18.0.3:7400", "spare");
  settings.gateway = address_of("198.18.1.1:0");
  CHECK_THROWS_WITH(open(settings), Contains("outside the subnet 198.18.0.3/24"));
  settings.gateway = address_of("198.18.0.3:0");
  CHECK_THROWS_WITH(open(settings), Contains("own address"));
  settings.prefix_length = 33;
  CHECK_THROWS_WITH(open(settings), Contains("prefix_length of 33"));
  CHECK_THROWS_WITH(open({.driver = PortDriver::pci, .address = settings.address, .device = "ffff:ff:ff.f"}),
                    Contains("no PCI device ffff:ff:ff.f"));
}

TEST_CASE_METHOD(Ports, "memif: two processes exchange datagrams, also after the server was killed") {
  const ScratchFolder folder;
  const PortSettings client{
      .driver = PortDriver::memif, .address = address_of("198.18.0.1:7400"), .mtu = 9000, .device = folder.path / "s"};
  PortSettings server = client;
  server.address = address_of("198.18.0.2:7400");
  server.memif_server = true;

  for (int life = 0; life < 2; ++life) {
    const EchoProcess echo(server, client.address);
    const auto port = open(client);
    CHECK(port->kind() == "memif");
    const Datagrams contents = datagrams(0, 200, {8972, 0, 64, 1472});
    const std::vector<Packet> held = packets_of(*port, contents);
    for (int round = 0; round < 20; ++round) {
      send(*port, server.address, held);
      REQUIRE((traffic.collect(*port, contents.size(), *port) == contents));
    }
    if (life == 0) CHECK_THROWS_WITH(open(server), Contains("is in use"));
  }
}

TEST_CASE_METHOD(Ports, "memif: the socket's faults are named") {
  const ScratchFolder folder;
  PortSettings settings{
      .driver = PortDriver::memif, .address = address_of("198.18.0.1:7400"), .device = folder.path / "s"};
  CHECK_THROWS_WITH(open(settings), Contains("nothing listens"));
  settings.memif_server = true;
  open(settings).reset();
  CHECK(std::filesystem::is_empty(folder.path));
  std::ofstream(settings.device) << "precious";
  CHECK_THROWS_WITH(open(settings), Contains("in the way"));
  CHECK(std::filesystem::file_size(settings.device) == 8);
  settings.device = folder.path / "missing/s";
  CHECK_THROWS_WITH(open(settings), Contains("create it"));
}
