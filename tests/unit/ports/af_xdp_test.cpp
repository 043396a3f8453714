// The af_xdp port and its XDP program, on private networks. These need root.
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/if_tun.h>
#include <linux/if_xdp.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <catch2/catch.hpp>
#include <fstream>
#include <sstream>
#include <thread>

#include "bpf/xdp_filter.hpp"
#include "cli/dev_network.hpp"
#include "dataplane/dpdk/dpdk_port.hpp"
#include "dataplane/dpdk/network_interface.hpp"
#include "link/udp/network_namespace.hpp"
#include "link/udp/udp_port.hpp"
#include "tests/unit/ports/echo_process.hpp"
#include "tests/unit/ports/frames.hpp"
#include "tests/unit/ports/traffic.hpp"

using namespace sherd;
using namespace sherd::testing;
using Catch::Contains;

namespace {

constexpr size_t packets = 500;

bool af_xdp_works() {
  static const std::optional<std::string> reason = DevNetwork::unavailable();
  if (reason) WARN("skipped: " << *reason);
  return !reason;
}

struct Nodes {
  explicit Nodes(EventLoop::Idling idling = EventLoop::Idling::sleep) : traffic(idling) {}
  std::unique_ptr<DatagramPort> open(const PortSettings& settings) {
    return (settings.driver == PortDriver::udp ? open_udp_port : open_dpdk_port)(settings, packets, traffic.loop);
  }
  PortSettings settings(size_t index, PortDriver driver = PortDriver::af_xdp) const {
    PortSettings chosen = network.port(index);
    chosen.driver = driver;
    return chosen;
  }

  DevNetwork network{2};
  Traffic traffic;
};

/// How many datagrams the namespace's kernel has received and sent itself.
size_t kernel_datagrams(const PortSettings& settings) {
  const NamespaceVisit visit(settings.network_namespace);
  std::ifstream counters("/proc/thread-self/net/snmp");
  for (std::string line; std::getline(counters, line);) {
    std::string name;
    size_t in = 0, unwanted = 0, faulty = 0, out = 0;
    if (std::istringstream(line) >> name >> in >> unwanted >> faulty >> out && name == "Udp:") return in + out;
  }
  FAIL("no UDP counters");
  return 0;
}

uint32_t attached_program(const PortSettings& settings) {
  const NamespaceVisit visit(settings.network_namespace);
  uint32_t id = 0;
  REQUIRE(bpf_xdp_query_id(static_cast<int>(if_nametoindex(settings.device.c_str())), 0, &id) == 0);
  return id;
}

void attach_for_good(const PortSettings& settings, int program) {
  const NamespaceVisit visit(settings.network_namespace);
  REQUIRE(bpf_xdp_attach(static_cast<int>(if_nametoindex(settings.device.c_str())), program, 0, nullptr) == 0);
}

/// Keeps one queue of the interface to itself, as a socket that the kernel has not yet torn down does.
Descriptor occupy_queue(const PortSettings& settings, uint32_t queue) {
  alignas(4096) static std::array<uint8_t, 4096> frame;
  const NamespaceVisit visit(settings.network_namespace);
  Descriptor socket(::socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0));
  static const xdp_umem_reg memory{.addr = reinterpret_cast<uintptr_t>(frame.data()), .len = 4096, .chunk_size = 4096};
  REQUIRE(setsockopt(socket.get(), SOL_XDP, XDP_UMEM_REG, &memory, sizeof memory) == 0);
  const int size = 1;
  for (const int ring : {XDP_UMEM_FILL_RING, XDP_UMEM_COMPLETION_RING, XDP_RX_RING}) {
    REQUIRE(setsockopt(socket.get(), SOL_XDP, ring, &size, sizeof size) == 0);
  }
  const sockaddr_xdp place{
      .sxdp_family = AF_XDP, .sxdp_ifindex = if_nametoindex(settings.device.c_str()), .sxdp_queue_id = queue};
  REQUIRE(bind(socket.get(), reinterpret_cast<const sockaddr*>(&place), sizeof place) == 0);
  return socket;
}

uint32_t verdict(const XdpFilter& program, const Frame& frame) {
  bpf_test_run_opts run{.sz = sizeof run, .data_in = frame.data(), .data_size_in = static_cast<uint32_t>(frame.size())};
  REQUIRE(bpf_prog_test_run_opts(program.descriptor(), &run) == 0);
  return run.retval;
}

}  // namespace

TEST_CASE("dev network: root on an ordinary kernel is not turned away") {
  if (!can_make_namespaces()) return;
  if (const auto reason = DevNetwork::unavailable()) {
    // A skip must come from the host, never from a fault of ours such as a program that the verifier rejects.
    CHECK_THAT(*reason, Contains("lacks the capabilities") || Contains("cannot make an AF_XDP socket") ||
                            Contains("not permitted") || Contains("`ip`"));
  }
  CHECK_THROWS_WITH(DevNetwork(251), Contains("at most 250"));
}

TEST_CASE("steering: only whole datagrams for the port leave the kernel's path") {
  if (!af_xdp_works()) return;
  const Descriptor away = make_network_namespace();
  const NamespaceVisit visit(namespace_path(away));
  XdpFilter program(address_of("198.18.0.1:7400"));
  CHECK(verdict(program, udp_frame("no socket on this queue")) == XDP_PASS);

  const Descriptor socket(::socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0));
  const int ring_size = 1;
  REQUIRE(setsockopt(socket.get(), SOL_XDP, XDP_RX_RING, &ring_size, sizeof ring_size) == 0);
  program.add_socket(0, socket.get());
  for (const size_t option_words : {0, 1, 10}) {
    Frame frame = udp_frame("", option_words);
    CHECK(verdict(program, frame) == XDP_REDIRECT);
    for (frame.pop_back(); frame.size() >= 14; frame.pop_back()) CHECK(verdict(program, frame) == XDP_PASS);
  }
  for (const OddFrame& odd : frames_for_others()) {
    INFO(odd.name);
    CHECK(verdict(program, odd.bytes) == XDP_PASS);
  }
}

TEST_CASE("af_xdp: it exchanges datagrams with its own kind and with kernel UDP, past its own kernel") {
  if (!af_xdp_works()) return;
  using Case = std::tuple<PortDriver, size_t, EventLoop::Idling>;
  const auto [peer_driver, mtu, idling] = GENERATE(Case{PortDriver::af_xdp, 3000, EventLoop::Idling::sleep},
                                                   Case{PortDriver::af_xdp, 1500, EventLoop::Idling::spin},
                                                   Case{PortDriver::udp, 1500, EventLoop::Idling::sleep});
  CAPTURE(peer_driver, mtu, idling);
  Nodes nodes(idling);
  std::array settings{nodes.settings(0), nodes.settings(1, peer_driver)};
  for (PortSettings& each : settings) each.mtu = mtu;
  const auto port = nodes.open(settings[0]);
  const auto peer = nodes.open(settings[1]);
  CHECK(port->kind() == "af_xdp");
  CHECK(port->wakes_loop() == (idling == EventLoop::Idling::sleep));

  check_sizes_both_ways(nodes.traffic, *port, *peer);
  check_sending_again(nodes.traffic, *port, *peer);
  check_allowance(nodes.traffic, *port, *peer, packets);
  check_long_run(nodes.traffic, *port, *peer, packets);
  check_long_run(nodes.traffic, *peer, *port, packets);
  // Of over 50,000, only the bursts that set off ARP.
  CHECK(kernel_datagrams(settings[0]) < 500);
}

TEST_CASE("af_xdp: an arrival wakes a sleeping loop, and a drained port lets it sleep") {
  if (!af_xdp_works()) return;
  Nodes nodes;
  const auto port = nodes.open(nodes.settings(0));
  const auto peer = nodes.open(nodes.settings(1, PortDriver::udp));
  const auto sleeps_through = [&](Duration longest) {
    const Instant start = SystemClock().now();
    nodes.traffic.loop.turn(longest);
    return SystemClock().now() - start >= longest;
  };
  send(*peer, port->address(), packets_of(*peer, {"wake up"}));
  CHECK_FALSE(sleeps_through(20s));
  CHECK(port->receive().size() == 1);
  CHECK(sleeps_through(20ms));
}

TEST_CASE("af_xdp: overflowing the receiver or losing the link costs only datagrams") {
  if (!af_xdp_works()) return;
  Nodes nodes;
  const auto one = nodes.open(nodes.settings(0));
  const auto other = nodes.open(nodes.settings(1));
  REQUIRE(nodes.traffic.delivers(*one, *other, {"resolved"}));
  const Datagrams contents = datagrams(0, packets, {30});
  const bool link_down = GENERATE(false, true);
  if (link_down) ip(nodes.settings(0).network_namespace, "link set data0 down");
  for (int round = 0; round < 20; ++round) send(*one, other->address(), packets_of(*one, contents));
  if (link_down) ip(nodes.settings(0).network_namespace, "link set data0 up");
  for (int tries = 0; tries < 50; ++tries) {
    send(*one, other->address(), packets_of(*one, {"again"}));
    const Datagrams arrived = nodes.traffic.collect(*other, 20 * packets, *one, 200ms);
    CHECK(arrived.size() < 10 * packets);
    if (arrived == Datagrams{"again"}) break;
  }
  CHECK(nodes.traffic.delivers(*one, *other, contents));
}

TEST_CASE("af_xdp: what only the kernel can carry still arrives") {
  if (!af_xdp_works()) return;
  Nodes nodes(GENERATE(EventLoop::Idling::sleep, EventLoop::Idling::spin));
  const auto port = nodes.open(nodes.settings(0));
  SECTION("a peer on the same host") {
    PortSettings beside = nodes.settings(0, PortDriver::udp);
    beside.address.port = 0;
    check_sizes_both_ways(nodes.traffic, *port, *nodes.open(beside));
  }
  SECTION("fragments") {
    ip(nodes.settings(1).network_namespace, "route replace 198.18.0.0/24 dev data0 mtu 1300");
    CHECK(nodes.traffic.delivers(*nodes.open(nodes.settings(1, PortDriver::udp)), *port, datagrams(0, 20, {2900})));
  }
}

TEST_CASE("af_xdp: it follows the kernel's routes and neighbours") {
  if (!af_xdp_works()) return;
  Nodes nodes;
  const std::string here = nodes.settings(0).network_namespace;
  PortSettings far = nodes.settings(1, PortDriver::udp);
  far.address = address_of("198.19.0.1:7400");
  ip(far.network_namespace, "address add 198.19.0.1/32 dev lo");
  ip(here, "route add 198.19.0.0/24 via 198.18.0.2");
  const auto port = nodes.open(nodes.settings(0));
  const auto peer = nodes.open(far);
  REQUIRE(nodes.traffic.delivers(*port, *peer, {"first"}));
  const size_t through_kernel = kernel_datagrams(nodes.settings(0));
  CHECK(nodes.traffic.delivers(*port, *peer, datagrams(0, 50, {100})));
  CHECK(kernel_datagrams(nodes.settings(0)) == through_kernel);

  ip(far.network_namespace, "link set data0 address 02:00:00:00:00:77");
  ip(here, "neighbour flush dev data0");
  Datagrams arrived;
  for (int tries = 0; tries < 100 && arrived.empty(); ++tries) {
    send(*port, far.address, packets_of(*port, {"moved"}));
    arrived = nodes.traffic.collect(*peer, 1, *port, 100ms);
  }
  CHECK(arrived == Datagrams{"moved"});
}

TEST_CASE("af_xdp: a node starts again at once after kill -9 or a clean exit, and leaves no program") {
  if (!af_xdp_works()) return;
  Nodes nodes;
  const PortSettings settings = nodes.settings(0);
  const auto peer = nodes.open(nodes.settings(1));
  const Datagrams contents = datagrams(0, 50, {500});
  {
    const EchoProcess echo(settings, peer->address());
    send(*peer, settings.address, packets_of(*peer, contents));
    CHECK(same_in_any_order(nodes.traffic.collect(*peer, contents.size(), *peer), contents));
  }
  for (int life = 0; life < 3; ++life) {
    // What a node leaves if it is killed in the middle of starting.
    if (life == 2) attach_for_good(settings, XdpFilter(Address{}).descriptor());
    auto port = nodes.open(settings);
    const size_t through_kernel = kernel_datagrams(settings);
    CHECK(nodes.traffic.delivers(*peer, *port, contents));
    CHECK(kernel_datagrams(settings) == through_kernel);
    port.reset();
    CHECK(attached_program(settings) == 0);
  }
}

TEST_CASE("af_xdp: every receive queue is covered, even one that is slow to come free") {
  if (!af_xdp_works()) return;
  const Descriptor away = make_network_namespace();
  const PortSettings settings{.driver = PortDriver::af_xdp,
                              .address = address_of("198.18.0.1:7400"),
                              .device = "tap0",
                              .network_namespace = namespace_path(away)};
  // What is written to one of a tap's descriptors arrives on that queue.
  std::array<Descriptor, 3> queues;
  for (Descriptor& queue : queues) {
    const NamespaceVisit visit(settings.network_namespace);
    queue = Descriptor(open("/dev/net/tun", O_RDWR | O_CLOEXEC));
    ifreq request{};
    settings.device.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_MULTI_QUEUE;
    if (ioctl(queue.get(), TUNSETIFF, &request) != 0) {
      WARN("skipped: this host has no tap devices");
      return;
    }
  }
  ip(settings.network_namespace, "link set tap0 address 02:00:00:00:00:01 up");
  ip(settings.network_namespace, "address add 198.18.0.1/24 dev tap0");
  Traffic traffic;
  const std::jthread release([socket = occupy_queue(settings, GENERATE(0, 2))]() mutable {
    std::this_thread::sleep_for(500ms);
    socket = Descriptor();
  });
  const auto port = open_dpdk_port(settings, packets, traffic.loop);
  const Datagrams contents = datagrams(0, 300, {100, 1400});
  for (size_t index = 0; index < contents.size(); ++index) {
    const Frame frame = udp_frame(contents[index], index % 5);
    REQUIRE(write(queues[index % queues.size()].get(), frame.data(), frame.size()) == std::ssize(frame));
  }
  CHECK(same_in_any_order(traffic.collect(*port, contents.size(), *port), contents));
  const NamespaceVisit visit(settings.network_namespace);
  if (NetworkInterface::find(settings.device).receive_queues == 1) {
    WARN("skipped in part: this kernel's tap does not report its queues, so the others took the kernel's path");
    return;
  }
  CHECK(kernel_datagrams(settings) == 0);
}

TEST_CASE("af_xdp: what stops a port from opening is named") {
  if (!af_xdp_works()) return;
  Nodes nodes;
  PortSettings settings = nodes.settings(0);
  SECTION("the settings") {
    settings.mtu = 3501;
    CHECK_THROWS_WITH(nodes.open(settings), Contains("at most 3500"));
    settings.mtu = 3001;
    CHECK_THROWS_WITH(nodes.open(settings), Contains("ip link set data0 mtu 3001"));
    settings.mtu = 1500;
    settings.address = address_of("198.18.0.77:7400");
    CHECK_THROWS_WITH(nodes.open(settings), Contains("no interface has that address"));
    ip(settings.network_namespace, "link set data0 down");
    CHECK_THROWS_WITH(nodes.open(settings), Contains("ip link set data0 up"));
    settings.device = "lo";
    CHECK_THROWS_WITH(nodes.open(settings), Contains("not Ethernet"));
    settings.device = "absent0";
    CHECK_THROWS_WITH(nodes.open(settings), Contains("no interface absent0"));
  }
  SECTION("a running node, which is left undisturbed") {
    const auto running = nodes.open(settings);
    const uint32_t program = attached_program(settings);
    ++settings.address.port;
    CHECK_THROWS_WITH(nodes.open(settings), Contains("in use by a running node"));
    CHECK(attached_program(settings) == program);
  }
  SECTION("somebody else's socket") {
    const Descriptor socket = occupy_queue(settings, 0);
    CHECK_THROWS_WITH(nodes.open(settings), Contains("cannot bind AF_XDP to queue 0 of data0"));
    CHECK(attached_program(settings) == 0);
  }
  SECTION("somebody else's program, which is left in place") {
    const std::array<bpf_insn, 2> pass_all{bpf_insn{.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = XDP_PASS},
                                           bpf_insn{.code = BPF_JMP | BPF_EXIT}};
    const Descriptor foreign(bpf_prog_load(BPF_PROG_TYPE_XDP, "foreign", "", pass_all.data(), 2, nullptr));
    attach_for_good(settings, foreign.get());
    CHECK_THROWS_WITH(nodes.open(settings), Contains("ip link set dev data0 xdp off"));
    CHECK(attached_program(settings) != 0);
  }
}
