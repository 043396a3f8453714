// How two nodes agree the keys of a datagram link over their control connection, and replace them later.
#pragma once

#include "base/randomness.hpp"
#include "link/control_channel.hpp"
#include "protocol/plane_messages.hpp"

namespace sherd {

/// Where a node's datagram port is, as told to its peers.
struct PortDescription {
  std::string kind;
  Address address;
  size_t largest_datagram = 0;
};

class LinkAgreement {
 public:
  LinkAgreement(NodeId self, NodeId peer, const PortDescription& port, Randomness& randomness);

  /// On each new connection.
  void begin(ControlChannel& channel);
  /// Does nothing while an offer is unanswered.
  void rekey(ControlChannel& channel);
  /// A malformed offer closes the channel, and gives nothing.
  std::optional<LinkUp> take(ControlChannel& channel, const LinkOffer& offer);

 private:
  void make_offer(ControlChannel& channel, uint32_t generation);

  NodeId self_;
  NodeId peer_;
  Randomness* randomness_;
  LinkOffer offered_;
  uint32_t agreed_generation_ = 0;
};

/// Under the names that a node's status gives them.
std::vector<Counter> counters_of(const LinkCounters& link);

}  // namespace sherd
