// Asks the kernel's routing and neighbour tables where a datagram would go, for a port that bypasses the kernel but
// shares its interface. It keeps to the network namespace that it was made in, whichever thread asks.
#pragma once

#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "dataplane/dpdk/frame.hpp"

namespace sherd {

class KernelRoutes {
 public:
  /// Throws Error.
  KernelRoutes(int interface_index, const Ipv4Host& source);

  /// Nothing if the route leaves by another interface, or the kernel has no current address for its next hop. Sending
  /// the datagram through the kernel is then right, and also makes it find one. Answers are kept for a second.
  std::optional<MacAddress> next_hop(const Ipv4Host& destination, Instant now);

 private:
  struct Answer {
    Ipv4Host destination{};
    std::optional<MacAddress> mac;
    Instant expires{};
  };

  std::optional<Ipv4Host> ask_route(const Ipv4Host& destination);
  std::optional<MacAddress> ask_neighbour(const Ipv4Host& host);
  /// The reply after its netlink header, or nothing if the kernel has no such entry. Valid until the next call.
  template <typename Body>
  ByteView ask(uint16_t type, const Body& body);

  int interface_index_;
  Ipv4Host source_;
  Descriptor netlink_;
  uint32_t sequence_ = 0;
  std::array<uint8_t, 1024> reply_{};
  std::vector<Answer> answers_;
};

}  // namespace sherd
