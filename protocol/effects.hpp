// What the protocol asks of the world. The state machines append here, and the dataplane carries it out.
#pragma once

#include <deque>
#include <vector>

#include "protocol/log_messages.hpp"
#include "protocol/plane_messages.hpp"
#include "protocol/sidecar_messages.hpp"

namespace sherd {

struct Addressed {
  NodeId to;
  Signal signal;
};

struct Effects {
  /// Sent or dropped in the same turn.
  std::vector<Addressed> signals;
  std::vector<ToControlPlane> requests;
  /// Never dropped or reordered. The acceptor bounds the first, and the replica the second, by refusing input.
  std::deque<LogRecord> writes;
  std::deque<SidecarEvent> events;
};

}  // namespace sherd
