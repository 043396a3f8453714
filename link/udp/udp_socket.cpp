#include "link/udp/udp_socket.hpp"

#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "base/assert.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/patience.hpp"

namespace sherd {

Descriptor bind_udp_socket(const Address& address) {
  Descriptor socket(::socket(address.family(), SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) throw Error("cannot make a UDP socket for {}: {}", address.text(), describe_errno(errno));
  sockaddr_storage storage;
  const socklen_t length = address.to_socket(storage);
  const int code = retry_while_busy(
      EADDRINUSE, [&] { return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&storage), length); });
  switch (code) {
    case 0:
      return socket;
    case EADDRINUSE:
      throw Error("UDP port {} is in use; stop what holds it (`ss -ulpn sport = :{}` names it) or choose another port",
                  address.text(), address.port);
    case EADDRNOTAVAIL:
      throw Error("cannot bind UDP {}: no interface has that address; choose one that `ip address` lists",
                  address.text());
    case EACCES:
      throw Error("cannot bind UDP {}: permission denied; choose a port above 1023 or grant CAP_NET_BIND_SERVICE",
                  address.text());
    default:
      throw Error("cannot bind UDP {}: {}", address.text(), describe_errno(code));
  }
}

Address bound_address(const Descriptor& socket) {
  sockaddr_storage storage{};
  socklen_t length = sizeof storage;
  const int result = getsockname(socket.get(), reinterpret_cast<sockaddr*>(&storage), &length);
  SHERD_ASSERT(result == 0);
  return Address::from_socket(storage);
}

size_t largest_udp_payload(const PortSettings& settings) {
  if (settings.mtu < limits::least_mtu || settings.mtu > limits::greatest_mtu) {
    throw Error("an mtu of {} is out of range; choose one from {} to {}", settings.mtu, limits::least_mtu,
                limits::greatest_mtu);
  }
  return settings.mtu - (settings.address.ipv6 ? sizeof(ip6_hdr) : sizeof(iphdr)) - sizeof(udphdr);
}

}  // namespace sherd
