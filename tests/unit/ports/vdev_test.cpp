// The NIC code on DPDK's virtual devices, mostly against the kernel's own stack in private namespaces, which needs
// root.
#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <rte_ethdev.h>
#include <sys/resource.h>

#include <catch2/catch.hpp>
#include <fstream>

#include "dataplane/dpdk/dpdk_port.hpp"
#include "dataplane/dpdk/mbuf_pool.hpp"
#include "link/udp/network_namespace.hpp"
#include "link/udp/udp_port.hpp"
#include "tests/unit/ports/frames.hpp"
#include "tests/unit/ports/scratch_folder.hpp"
#include "tests/unit/ports/traffic.hpp"

using namespace sherd;
using namespace sherd::testing;
using Catch::Contains;
using sherd::testing::ip;  // Not the struct that DPDK's headers bring in.

namespace {

constexpr size_t packets = 500;

struct Host {
  Descriptor network_namespace = make_network_namespace();
  std::string path = namespace_path(network_namespace);
};

PortSettings vdev(const std::string& device, std::string_view address = "198.18.0.1:7400") {
  // The first port of the process sizes DPDK's heap for all.
  return {.driver = PortDriver::vdev, .address = address_of(address), .device = device, .eal_arguments = {"-m", "384"}};
}

PortSettings vdev_on(const Host& host, const std::string& device, std::string_view address = "198.18.0.1:7400") {
  PortSettings settings = vdev(device, address);
  settings.network_namespace = host.path;
  return settings;
}

/// A veth that is called `name` at both ends, and that like a cable carries no joined datagrams.
void join(const Host& one, const Host& other, const std::string& name, size_t mtu = 1500) {
  const std::string end = fmt::format("{} mtu {} gso_max_segs 1", name, mtu);
  ip(one.path, fmt::format("link add {0} type veth peer {0} netns {1}", end, other.path));
  for (const Host* host : {&one, &other}) ip(host->path, fmt::format("link set {} up", name));
}

bool has_tap() {
  if (!can_make_namespaces()) return false;
  const bool present = access("/dev/net/tun", R_OK | W_OK) == 0;
  if (!present) WARN("skipped: needs /dev/net/tun");
  return present;
}

struct Ports {
  std::unique_ptr<DatagramPort> open(const PortSettings& settings) {
    return open_dpdk_port(settings, packets, traffic.loop);
  }
  std::unique_ptr<DatagramPort> open_kernel(const Host& host, std::string_view address, size_t mtu = 1500) {
    return open_udp_port({.address = address_of(address), .mtu = mtu, .network_namespace = host.path}, packets,
                         traffic.loop);
  }

  /// Until a datagram gets through, for a link that takes a moment to come up. Returns with none in flight.
  void await_path(DatagramPort& from, DatagramPort& to) {
    for (size_t attempt = 0; attempt < 300; ++attempt) {
      const Datagrams probe{datagram(attempt, 20)};
      send(from, to.address(), packets_of(from, probe));
      for (Datagrams arrived; !(arrived = traffic.collect(to, 1, from, 100ms)).empty();) {
        if (arrived.back() == probe.front()) return;
      }
    }
    FAIL("no datagram gets through");
  }

  /// Sends from many UDP ports, and tells how many of the only device's queues got some.
  size_t queues_reached(const Host& host, DatagramPort& port) {
    for (size_t flow = 0; flow < 64; ++flow) {
      const auto sender = open_kernel(host, fmt::format("198.18.0.2:{}", 8000 + flow));
      REQUIRE(traffic.delivers(*sender, port, datagrams(flow, 3, {100, 200})));
    }
    rte_eth_stats stats{};
    REQUIRE(rte_eth_stats_get(rte_eth_find_next(0), &stats) == 0);
    return static_cast<size_t>(std::ranges::count_if(stats.q_ipackets, [](uint64_t frames) { return frames != 0; }));
  }

  Traffic traffic;
};

/// How DPDK has set up the only device.
rte_eth_conf configuration() {
  rte_eth_conf found{};
  REQUIRE(rte_eth_dev_conf_get(rte_eth_find_next(0), &found) == 0);
  return found;
}

/// While it lives, the process can open just `spare` more descriptors.
class FewDescriptors {
 public:
  explicit FewDescriptors(size_t spare) {
    getrlimit(RLIMIT_NOFILE, &before_);
    rlimit few{0, before_.rlim_max};
    for (; spare != 0; ++few.rlim_cur) spare -= fcntl(static_cast<int>(few.rlim_cur), F_GETFD) < 0 ? 1 : 0;
    setrlimit(RLIMIT_NOFILE, &few);
  }
  FewDescriptors(const FewDescriptors&) = delete;
  FewDescriptors& operator=(const FewDescriptors&) = delete;
  ~FewDescriptors() { setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

}  // namespace

TEST_CASE_METHOD(Ports, "tap: the kernel takes what is sent, with offloads and without") {
  if (!has_tap()) return;
  const Host host;
  PortSettings settings = vdev_on(host, "net_tap0,iface=d0");
  settings.offloads = GENERATE(true, false);
  const auto port = open(settings);
  CHECK(port->kind() == "vdev");
  CHECK(configuration().txmode.offloads == (settings.offloads ? RTE_ETH_TX_OFFLOAD_IPV4_CKSUM : 0));
  CHECK(configuration().rxmode.offloads == (settings.offloads ? RTE_ETH_RX_OFFLOAD_IPV4_CKSUM : 0));
  ip(host.path, "address add 198.18.0.2/24 dev d0");
  const auto kernel = open_kernel(host, "198.18.0.2:7400");
  await_path(*port, *kernel);
  check_sizes_both_ways(traffic, *port, *kernel);
  check_sending_again(traffic, *port, *kernel);
  if (settings.offloads) check_long_run(traffic, *port, *kernel, packets);
}

TEST_CASE_METHOD(Ports, "tap: every queue is polled, however many are asked for") {
  if (!has_tap()) return;
  const Host host;
  PortSettings settings = vdev_on(host, "net_tap0,iface=d0");
  settings.queues = GENERATE(3, 64);
  const auto port = open(settings);
  CHECK(configuration().rxmode.mq_mode == RTE_ETH_MQ_RX_RSS);
  ip(host.path, "address add 198.18.0.2/24 dev d0");
  await_path(*port, *open_kernel(host, "198.18.0.2:7400"));
  CHECK(queues_reached(host, *port) == std::min<size_t>(settings.queues, 4));
}

TEST_CASE_METHOD(Ports, "tap: a driver that refuses its queues gets a plainer plan") {
  if (!has_tap()) return;
  const Host host;
  PortSettings settings = vdev_on(host, "net_tap0,iface=d0");
  open(settings).reset();  // DPDK has then started, which takes descriptors of its own.
  settings.queues = 4;
  std::unique_ptr<DatagramPort> port;
  {
    // The device takes three, and each queue two.
    const FewDescriptors few(9);
    port = open(settings);
  }
  ip(host.path, "address add 198.18.0.2/24 dev d0");
  await_path(*port, *open_kernel(host, "198.18.0.2:7400"));
  CHECK(queues_reached(host, *port) == 1);
}

TEST_CASE_METHOD(Ports, "af_packet: frames of every size cross, jumbo ones too") {
  if (!can_make_namespaces()) return;
  const Host near, far;
  PortSettings settings = vdev_on(near, "net_af_packet0,iface=e0");
  settings.mtu = GENERATE(1500, 9000);
  join(near, far, "e0", settings.mtu);
  ip(far.path, "address add 198.18.0.2/24 dev e0");
  const auto port = open(settings);
  const auto kernel = open_kernel(far, "198.18.0.2:7400", settings.mtu);
  CHECK(port->largest_datagram() == settings.mtu - 28);
  await_path(*kernel, *port);
  check_sizes_both_ways(traffic, *port, *kernel);
  check_allowance(traffic, *port, *kernel, packets);
}

TEST_CASE_METHOD(Ports, "af_packet: queues that only the arguments ask for are polled too") {
  if (!can_make_namespaces()) return;
  const Host near, far;
  join(near, far, "e0");
  ip(far.path, "address add 198.18.0.2/24 dev e0");
  const auto port = open(vdev_on(near, "net_af_packet0,iface=e0,qpairs=3"));
  await_path(*port, *open_kernel(far, "198.18.0.2:7400"));
  CHECK(queues_reached(far, *port) == 3);
}

TEST_CASE_METHOD(Ports, "af_packet: a router carries datagrams, also once it is another machine") {
  if (!can_make_namespaces()) return;
  const Host near, router, far;
  join(near, router, "e0");
  join(router, far, "e1");
  ip(router.path, "address add 198.18.0.254/24 dev e0");
  ip(router.path, "address add 198.19.0.254/24 dev e1");
  ip(far.path, "address add 198.19.0.1/24 dev e1");
  ip(far.path, "route add default via 198.19.0.254");
  {
    const NamespaceVisit visit(router.path);
    REQUIRE(std::ofstream("/proc/sys/net/ipv4/ip_forward") << 1 << std::flush);
  }
  PortSettings settings = vdev_on(near, "net_af_packet0,iface=e0");
  settings.gateway = address_of("198.18.0.254:0");
  const auto port = open(settings);
  const auto kernel = open_kernel(far, "198.19.0.1:7400");
  await_path(*port, *kernel);
  check_sizes_both_ways(traffic, *port, *kernel);

  ip(router.path, "link set e0 down");
  // More than the device's ring holds.
  for (int round = 0; round < 4; ++round) send(*port, kernel->address(), packets_of(*port, datagrams(0, 300, {50})));
  // The kernel may take a second to tell of a lost carrier.
  CHECK(traffic.collect(*kernel, 1, *port, 1200ms).empty());
  ip(router.path, "link set e0 address 02:00:00:00:00:77 up");
  await_path(*port, *kernel);
  check_sizes_both_ways(traffic, *port, *kernel);
}

TEST_CASE_METHOD(Ports, "vlan: two ports meet on the same VLAN only") {
  if (!can_make_namespaces()) return;
  const Host near, far;
  join(near, far, "e0", 9000);
  PortSettings stripping = vdev_on(near, "net_af_packet0,iface=e0");
  PortSettings plain = vdev_on(far, "net_af_packet0,iface=e0", "198.18.0.2:7400");
  stripping.vlan = plain.vlan = 7;
  plain.offloads = false;
  stripping.mtu = plain.mtu = 9000;
  const auto one = open(stripping);
  CHECK(configuration().rxmode.offloads == RTE_ETH_RX_OFFLOAD_VLAN_STRIP);
  auto other = open(plain);
  await_path(*one, *other);
  check_sizes_both_ways(traffic, *one, *other);
  check_sending_again(traffic, *one, *other);

  plain.mtu = 1500;
  for (const uint16_t vlan : {0, 8}) {
    other.reset();
    plain.vlan = vlan;
    other = open(plain);
    send(*one, other->address(), packets_of(*one, {"for VLAN 7"}));
    CHECK(traffic.collect(*other, 1, *one, 100ms).empty());
  }
}

TEST_CASE_METHOD(Ports, "virtio_user: a NIC's own driver carries tagged jumbo frames to a vhost backend") {
  const ScratchFolder folder;
  const std::string socket = folder.path / "s";
  PortSettings back = vdev("net_vhost0,queues=2,iface=" + socket, "198.18.0.2:7400");
  PortSettings front = vdev("virtio_user0,queues=2,queue_size=1024,path=" + socket);
  front.queues = 2;
  front.mtu = back.mtu = 9000;
  front.vlan = back.vlan = 7;
  const auto backend = open(back);
  const auto nic = open(front);
  await_path(*nic, *backend);
  check_sizes_both_ways(traffic, *nic, *backend);
  check_sending_again(traffic, *nic, *backend);
}

TEST_CASE_METHOD(Ports, "net_ring: a scattered frame is joined, on whichever queue it comes") {
  PortSettings settings = vdev("net_ring0");
  settings.mtu = 9000;
  settings.queues = 5;
  std::optional<MbufPool> pool;
  const auto port = open(settings);
  pool = MbufPool::in_plain_memory(100, 9216);
  CHECK(configuration().rxmode.offloads == RTE_ETH_RX_OFFLOAD_SCATTER);

  // Each of the device's transmit queues leads to its own receive queue.
  const auto arrive_in_pieces = [&](uint16_t queue, const std::string& payload) {
    const Frame frame = udp_frame(payload);
    rte_mbuf* head = nullptr;
    for (size_t start = 0; start < frame.size(); start += 2048) {
      const auto size = static_cast<uint16_t>(std::min<size_t>(2048, frame.size() - start));
      rte_mbuf* piece = rte_pktmbuf_alloc(pool->get());
      REQUIRE(piece != nullptr);
      std::memcpy(rte_pktmbuf_append(piece, size), &frame[start], size);
      if (head == nullptr) head = piece;
      if (head != piece) REQUIRE(rte_pktmbuf_chain(head, piece) == 0);
    }
    REQUIRE(rte_eth_tx_burst(rte_eth_find_next(0), queue, &head, 1) == 1);
  };
  const Datagrams contents = datagrams(0, settings.queues, {8972, 2006, 2007, 100});
  for (int round = 0; round < 100; ++round) {
    arrive_in_pieces(0, datagram(0, 12000));
    for (uint16_t queue = 0; queue < settings.queues; ++queue) arrive_in_pieces(queue, contents[queue]);
    REQUIRE(same_in_any_order(traffic.collect(*port, contents.size(), *port), contents));
  }
}

TEST_CASE_METHOD(Ports, "net_ring: pings are answered within the MTU and at a bounded rate") {
  PortSettings settings = vdev("net_ring0");
  settings.queues = 2;
  std::optional<MbufPool> pool;
  const auto port = open(settings);
  pool = MbufPool::in_plain_memory(100, 2048);
  const uint16_t id = rte_eth_find_next(0);
  // They come on the second queue, so the first counts only what the port sends.
  const auto sent_after_pings = [&](size_t count, size_t message_bytes) {
    Frame message{8};
    message.resize(message_bytes);
    const Frame frame = icmp_frame(message);
    for (; count != 0; --count) {
      rte_mbuf* ping = rte_pktmbuf_alloc(pool->get());
      std::memcpy(rte_pktmbuf_append(ping, static_cast<uint16_t>(frame.size())), frame.data(), frame.size());
      REQUIRE(rte_eth_tx_burst(id, 1, &ping, 1) == 1);
      REQUIRE(port->receive().empty());
    }
    rte_eth_stats stats{};
    REQUIRE(rte_eth_stats_get(id, &stats) == 0);
    return stats.q_opackets[0];
  };
  constexpr size_t announcements = 3;
  CHECK(sent_after_pings(10, 1481) <= announcements);
  const Instant start = SystemClock().now();
  const uint64_t sent = sent_after_pings(5000, 1480);
  CHECK(sent >= 1000);
  CHECK(sent <= announcements + 1000 * static_cast<size_t>(1 + (SystemClock().now() - start) / 1s));
}

TEST_CASE_METHOD(Ports, "net_ring: a device that is reset from outside stops the port") {
  const auto port = open(vdev("net_ring0"));
  // What a driver calls on the first device. Its header is not installed.
  const auto raise =
      reinterpret_cast<int (*)(void*, rte_eth_event_type, void*)>(dlsym(RTLD_DEFAULT, "rte_eth_dev_callback_process"));
  REQUIRE(raise != nullptr);
  REQUIRE(rte_eth_find_next(0) == 0);
  CHECK(port->receive().empty());
  raise(dlsym(RTLD_DEFAULT, "rte_eth_devices"), RTE_ETH_EVENT_INTR_RESET, nullptr);
  CHECK_THROWS_WITH(traffic.collect(*port, 1, *port), Contains("was reset"));
}

TEST_CASE_METHOD(Ports, "vdev: what stops a device from opening is named") {
  CHECK_THROWS_WITH(open(vdev("net_nonesuch0")), Contains("driver for net_nonesuch0 is installed"));
  PortSettings settings = vdev("net_ring0");
  settings.vlan = 4095;
  CHECK_THROWS_WITH(open(settings), Contains("no VLAN 4095"));
  CHECK_THROWS_WITH(open_dpdk_port(vdev("net_ring0"), 200'000, traffic.loop), Contains("raise DPDK's -m"));

  if (!has_tap()) return;
  const Host near, far;
  settings = vdev_on(near, "net_af_packet0,iface=e0");
  CHECK_THROWS_WITH(open(settings), Contains("no interface e0"));
  join(near, far, "e0");
  settings.mtu = 9000;
  CHECK_THROWS_WITH(open(settings), Contains("ip link set e0 mtu 9000"));
  settings.device = "net_tap0,iface=d0";
  CHECK_THROWS_WITH(open(settings), Contains("net_tap0 takes an mtu of at most 1504"));
  CHECK(rte_eth_dev_count_total() == 0);
}
