// Carries messages between sidecars, so that requester and executor treat their own node like any other.
// Messages to this node are never lost, and never copied. Whenever one to another node may have been, it says so.
#pragma once

#include <deque>
#include <vector>

#include "protocol/sidecar_messages.hpp"
#include "sidecar/messages.hpp"

namespace sherd::sidecar {

struct Delivery {
  NodeId peer;
  /// None if this is news that messages to `peer` may have been lost.
  std::optional<Message> message;
};

class Courier {
 public:
  /// It listens only to `trusted` nodes.
  Courier(NodeId self, NodeSet trusted, SidecarRings& rings) : self_(self), trusted_(trusted), rings_(rings) {}

  void set_members(NodeId self, NodeSet trusted) {
    self_ = self;
    trusted_ = trusted;
  }
  /// Drops all that is on its way to or from other nodes. Only while nobody else uses the relay's rings.
  void forget_peers();

  void send(NodeId to, Message message);
  /// Moves waiting messages to the relay ring, as far as there is room. Returns true if it moved any.
  bool flush();
  /// Takes in a bounded part of what the relay has brought. Returns true if there was any.
  bool collect();
  std::vector<Delivery> take_deliveries() { return std::exchange(inbox_, {}); }

  /// Messages from other nodes that were malformed, or not theirs to send.
  uint64_t dropped() const { return dropped_; }

 private:
  struct Outgoing {
    NodeId to;
    Message message;
  };

  NodeId self_;
  NodeSet trusted_;
  SidecarRings& rings_;
  /// Emptied at every poll.
  std::vector<Delivery> inbox_;
  /// Bounded by bytes. Past that, a message is dropped and reported as lost.
  std::deque<Outgoing> backlog_;
  size_t backlog_bytes_ = 0;
  uint64_t dropped_ = 0;
};

}  // namespace sherd::sidecar
