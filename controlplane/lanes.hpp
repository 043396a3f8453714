// A node's lanes to all of its peers, over one ferry.
#pragma once

#include "controlplane/lane.hpp"
#include "link/datagram_filter.hpp"

namespace sherd {

class Lanes {
 public:
  /// The rings and the filter outlive it.
  struct Wiring {
    PortDescription port;
    FerryRings& rings;
    /// Only its counters are read. May be null.
    const DatagramFilter* filter = nullptr;
  };

  Lanes(NodeId self, NodeSet peers, Duration patience, Wiring wiring, Randomness& randomness);

  Lane& to(NodeId peer) { return lanes_.at(peer); }
  /// Gives each lane what the ferry has brought for it.
  bool receive();
  /// Adds the kind of port, and the counters.
  void describe(NodeStatus& status) const;

 private:
  Wiring wiring_;
  std::map<NodeId, Lane> lanes_;
  LinkCounters counters_;
};

}  // namespace sherd
