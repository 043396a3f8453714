#include "dataplane/dpdk/network_interface.hpp"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace sherd {

NetworkInterface NetworkInterface::find(const std::string& name) {
  const Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  const auto ask = [&](unsigned long question) -> const ifreq& {
    if (name.size() < IFNAMSIZ && ioctl(socket.get(), question, &request) == 0) return request;
    if (name.size() < IFNAMSIZ && errno != ENODEV) {
      throw Error("cannot query interface {}: {}", name, describe_errno(errno));
    }
    throw Error("there is no interface {}; set device to one that `ip link` lists", name);
  };
  const auto ask_ethtool = [&](auto& command) {
    request.ifr_data = reinterpret_cast<char*>(&command);
    return ioctl(socket.get(), SIOCETHTOOL, &request) == 0;
  };

  NetworkInterface found{.name = name, .index = ask(SIOCGIFINDEX).ifr_ifindex};
  found.mtu = static_cast<size_t>(ask(SIOCGIFMTU).ifr_mtu);
  const sockaddr hardware = ask(SIOCGIFHWADDR).ifr_hwaddr;
  if (hardware.sa_family != ARPHRD_ETHER) throw Error("interface {} is not Ethernet; use the udp driver on it", name);
  std::memcpy(found.mac.data(), hardware.sa_data, found.mac.size());
  if ((ask(SIOCGIFFLAGS).ifr_flags & IFF_UP) == 0) throw Error("interface {0} is down; run `ip link set {0} up`", name);

  if (ethtool_drvinfo about{.cmd = ETHTOOL_GDRVINFO}; ask_ethtool(about)) found.driver = about.driver;
  if (ethtool_channels channels{.cmd = ETHTOOL_GCHANNELS}; ask_ethtool(channels)) {
    found.combined_queues = std::max(channels.combined_count, 1U);
    found.receive_queues = std::max(channels.combined_count + channels.rx_count, 1U);
  }
  return found;
}

}  // namespace sherd
