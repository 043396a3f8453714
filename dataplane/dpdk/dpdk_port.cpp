#include "dataplane/dpdk/dpdk_port.hpp"

#include "base/error.hpp"
#include "dataplane/dpdk/af_xdp_port.hpp"
#include "dataplane/dpdk/arp_port.hpp"
#include "dataplane/dpdk/eal.hpp"
#include "link/udp/network_namespace.hpp"
#include "link/udp/udp_socket.hpp"

namespace sherd {
namespace {

void check_common_settings(const PortSettings& settings) {
  if (settings.address.ipv6 || ipv4_host(settings.address) == Ipv4Host{}) {
    throw Error("a DPDK port needs one particular IPv4 address, not {}; set one, or use the udp driver",
                settings.address.host_text());
  }
  if (settings.device.empty()) throw Error("a DPDK port needs a device; set device under [data]");
  largest_udp_payload(settings);
}

std::unique_ptr<Device> open_device(const PortSettings& settings, size_t count) {
  if (settings.driver == PortDriver::pci) return open_pci_device(settings, count);
  if (settings.driver == PortDriver::vdev) return open_vdev_device(settings, count);
  eal::start(settings);
  const NamespaceVisit visit(settings.network_namespace);
  return settings.driver == PortDriver::memif ? open_memif_device(settings, count) : open_ring_device(settings, count);
}

std::unique_ptr<DatagramPort> open_arp_port(std::string_view kind, const PortSettings& settings, size_t packets) {
  if (settings.address.port == 0) throw Error("a {} port cannot pick its own UDP port; set one in address", kind);
  ArpPort::check_routing(settings);
  return std::make_unique<ArpPort>(kind, settings, packets, open_device(settings, packets + ArpPort::own_mbufs));
}

}  // namespace

std::unique_ptr<DatagramPort> open_dpdk_port(const PortSettings& settings, size_t packets, EventLoop& loop) {
  SHERD_ASSERT(settings.driver != PortDriver::udp);
  check_common_settings(settings);
  if (settings.driver == PortDriver::af_xdp) return open_af_xdp_port(settings, packets, loop);
  if (settings.driver == PortDriver::memif) return open_arp_port("memif", settings, packets);
  if (settings.driver == PortDriver::ring) return open_arp_port("ring", settings, packets);
  return open_arp_port(settings.driver == PortDriver::pci ? "pci" : "vdev", settings, packets);
}

}  // namespace sherd
