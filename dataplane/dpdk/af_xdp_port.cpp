#include "dataplane/dpdk/af_xdp_port.hpp"

#include <poll.h>
#include <sys/epoll.h>

#include <list>

#include "bpf/af_xdp_support.hpp"
#include "dataplane/dpdk/af_xdp_device.hpp"
#include "dataplane/dpdk/eal.hpp"
#include "dataplane/dpdk/ethernet_port.hpp"
#include "dataplane/dpdk/kernel_routes.hpp"
#include "link/udp/network_namespace.hpp"
#include "link/udp/udp_port.hpp"

namespace sherd {
namespace {

/// A spinning loop makes a system call every turn if it has a watch. So there the port watches for itself, and looks
/// once in this many calls of receive().
constexpr unsigned receives_per_look = 256;

/// The kernel socket, and what watches it.
struct KernelPath {
  KernelPath(const PortSettings& settings, EventLoop& loop)
      : own_loop(loop.spins() ? std::make_unique<EventLoop>(clock, EventLoop::Idling::spin) : nullptr),
        port(open_udp_port({.driver = settings.driver, .address = settings.address, .mtu = settings.mtu}, 1,
                           own_loop ? *own_loop : loop)) {}

  SystemClock clock;
  std::unique_ptr<EventLoop> own_loop;
  std::unique_ptr<DatagramPort> port;
};

class AfXdpPort final : public EthernetPort {
 public:
  AfXdpPort(const PortSettings& settings, const NetworkInterface& interface, size_t packets, EventLoop& loop,
            std::unique_ptr<KernelPath> kernel)
      : EthernetPort(settings, packets, std::make_unique<AfXdpDevice>(settings, interface, packets + own_mbufs)),
        kernel_(std::move(kernel)),
        routes_(interface.index, ipv4_host(settings.address)) {
    for (const int socket : static_cast<AfXdpDevice&>(device()).sockets()) {
      sockets_.push_back({.fd = socket, .events = POLLIN});
      // Waking the loop is all that is needed: receive() reads the rings themselves.
      if (!loop.spins()) watches_.emplace_back(loop, socket, EPOLLIN, [](uint32_t) {});
    }
  }

  std::string_view kind() const override { return "af_xdp"; }
  bool wakes_loop() const override { return !watches_.empty(); }
  DatagramFilter* filter() override { return &static_cast<AfXdpDevice&>(device()).filter(); }

  void send(const Address& to, std::span<const Packet* const> packets) override {
    const auto next_hop = to.ipv6 ? std::nullopt : routes_.next_hop(ipv4_host(to), kernel_->clock.now());
    if (next_hop) {
      send_through(*next_hop, to, packets);
    } else {
      kernel_->port->send(to, packets);
    }
  }

  std::span<const MutableBytes> receive() override {
    if (kernel_->own_loop && ++receives_ % receives_per_look == 0) {
      kernel_->own_loop->turn(0s);
      ::poll(sockets_.data(), sockets_.size(), 0);
    }
    // They take turns to go first, so that a flood on one path cannot shut out the other.
    kernel_first_ = !kernel_first_;
    const std::span<const MutableBytes> first = kernel_first_ ? kernel_->port->receive() : receive_datagrams();
    if (!first.empty()) return first;
    return kernel_first_ ? receive_datagrams() : kernel_->port->receive();
  }

 private:
  /// Only a malformed datagram gets this far.
  void on_other_frame(ByteView) override {}

  std::unique_ptr<KernelPath> kernel_;
  KernelRoutes routes_;
  std::vector<pollfd> sockets_;
  std::list<Watch> watches_;
  unsigned receives_ = 0;
  bool kernel_first_ = false;
};

}  // namespace

std::unique_ptr<DatagramPort> open_af_xdp_port(const PortSettings& settings, size_t packets, EventLoop& loop) {
  require_af_xdp();
  NetworkInterface interface;
  std::unique_ptr<KernelPath> kernel;
  {
    const NamespaceVisit visit(settings.network_namespace);
    interface = NetworkInterface::find(settings.device);
    AfXdpDevice::check_mtu(settings, interface);
    kernel = std::make_unique<KernelPath>(settings, loop);
  }
  eal::start(settings);
  PortSettings bound = settings;
  bound.address = kernel->port->address();
  const NamespaceVisit visit(settings.network_namespace);
  return std::make_unique<AfXdpPort>(bound, interface, packets, loop, std::move(kernel));
}

}  // namespace sherd
