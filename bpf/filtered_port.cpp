#include "bpf/filtered_port.hpp"

#include "bpf/xdp_filter.hpp"
#include "link/udp/network_namespace.hpp"

namespace sherd {
namespace {

class FilteredPort final : public DatagramPort {
 public:
  FilteredPort(const PortSettings& settings, size_t packets, EventLoop& loop)
      : port_(open_udp_port(settings, packets, loop)), filter_(port_->address(), settings.filter) {
    const NamespaceVisit visit(settings.network_namespace);
    remove_leftover_filter(settings.device);
    filter_.attach(settings.device);
  }

  std::string_view kind() const override { return port_->kind(); }
  Address address() const override { return port_->address(); }
  size_t largest_datagram() const override { return port_->largest_datagram(); }
  bool allocate(size_t count, std::vector<Packet>& out) override { return port_->allocate(count, out); }
  void send(const Address& to, std::span<const Packet* const> packets) override { port_->send(to, packets); }
  void send_each(std::span<const Burst> bursts) override { port_->send_each(bursts); }
  std::span<const MutableBytes> receive() override { return port_->receive(); }
  bool wakes_loop() const override { return port_->wakes_loop(); }
  DatagramFilter* filter() override { return &filter_; }

 private:
  /// Packets go back to the port that made them, so none comes here.
  void release(void*) noexcept override {}

  std::unique_ptr<DatagramPort> port_;
  XdpFilter filter_;
};

}  // namespace

std::unique_ptr<DatagramPort> open_filtered_udp_port(const PortSettings& settings, size_t packets, EventLoop& loop) {
  return std::make_unique<FilteredPort>(settings, packets, loop);
}

}  // namespace sherd
