// Makes one of DPDK's virtual devices, to be driven as a NIC.
#include <net/if.h>
#include <sys/ioctl.h>

#include "base/error.hpp"
#include "base/log.hpp"
#include "dataplane/dpdk/eal.hpp"
#include "dataplane/dpdk/network_interface.hpp"
#include "dataplane/dpdk/nic_device.hpp"
#include "dataplane/dpdk/pci_checks.hpp"
#include "dataplane/dpdk/vdev_spec.hpp"
#include "link/udp/network_namespace.hpp"

namespace sherd {
namespace {

void check_interface(const NetworkInterface& interface, const PortSettings& settings) {
  if (settings.mtu > interface.mtu) {
    throw Error("interface {0} has an MTU of {1}; lower mtu to that, or run `ip link set {0} mtu {2}`", interface.name,
                interface.mtu, settings.mtu);
  }
  if (interface.driver == "veth") {
    log::info(
        "{} is a veth, where a kernel's datagrams arrive joined and are lost unless its other end has had "
        "`ip link set NAME gso_max_segs 1`",
        interface.name);
  }
}

/// Its socket stays in the calling thread's namespace, so any thread may ask.
std::function<bool()> carrier_of(const NetworkInterface& interface) {
  const auto socket = std::make_shared<Descriptor>(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!*socket) throw Error("cannot open a socket to watch {}: {}", interface.name, describe_errno(errno));
  // By index, as the driver is bound: a new interface of the same name would not bring the link back.
  return [socket, index = interface.index] {
    ifreq request{};
    request.ifr_ifindex = index;
    return ioctl(socket->get(), SIOCGIFNAME, &request) == 0 && ioctl(socket->get(), SIOCGIFFLAGS, &request) == 0 &&
           (request.ifr_flags & IFF_RUNNING) != 0;
  };
}

}  // namespace

std::unique_ptr<Device> open_vdev_device(const PortSettings& settings, size_t count) {
  const VdevSpec spec(settings);
  const std::string name = fmt::format("virtual device {}", spec.name());
  if (eal::needs_hugepages(settings)) require_hugepages("/sys");
  eal::start(settings, nic_pool_bytes(spec.corrected({.name = name}), settings, count));

  const NamespaceVisit visit(settings.network_namespace);
  std::optional<NetworkInterface> interface;
  if (const auto hidden = spec.hidden_interface()) interface = NetworkInterface::find(*hidden);
  if (interface) check_interface(*interface, settings);
  FoundNic nic(std::make_unique<Ethdev>(spec.name(), spec.arguments(), name));
  nic.description = spec.corrected(nic.description);
  if (interface) nic.carrier = carrier_of(*interface);
  return open_nic_device(std::move(nic), settings, count);
}

}  // namespace sherd
