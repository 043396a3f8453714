// What passes between a lane (controlplane/lane.hpp) and the ferry (dataplane/ferry.hpp), and between two lanes.
#pragma once

#include "protocol/plane_messages.hpp"

namespace sherd {

/// Asks whether datagrams get through in both directions. The padding fills one of the largest.
struct Probe {
  uint64_t number = 0;
  Bytes padding;
  static auto fields(auto& self) { return std::tie(self.number, self.padding); }
};

struct Echo {
  uint64_t number = 0;
  static auto fields(auto& self) { return std::tie(self.number); }
};

/// The body of a reliable message of the kind `freight`.
using Freight = std::variant<Cargo, Probe, Echo>;
inline constexpr size_t freight_bytes = 64 * KiB;

/// An encoded Freight, to or from `peer`.
struct Ferried {
  NodeId peer;
  /// Of an arrival: the incoming link id, which tells it from what came for an earlier connection.
  uint32_t link_id = 0;
  Bytes freight;
};

using ToFerry = std::variant<LinkUp, LinkDown, Ferried>;
using FromFerry = std::variant<Ferried, LinkWorn, LinkCounters>;

struct FerryRings {
  /// When this is full, messages take the control stream.
  Ring<ToFerry> to_ferry{256};
  /// When this is full, the ferry takes no more from its port.
  Ring<FromFerry> from_ferry{256};
};

}  // namespace sherd
