// The Redis face of a trusted node, and the state machine that the log replicates.
//
// Clients' commands go to whichever node leads, this one included, and take effect once however often they are
// resent. No reply leaves before all that it depends on is committed. It makes no system call, and it
// knows the time of day only through the clock that it is given, by which the leader decides when keys expire.
#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "base/randomness.hpp"
#include "base/stage.hpp"
#include "link/stream.hpp"
#include "protocol/cluster.hpp"
#include "protocol/sidecar_messages.hpp"
#include "sidecar/seed.hpp"
#include "sidecar/settings.hpp"

namespace sherd {

namespace sidecar {
struct State;
}

class Sidecar final : public Stage {
 public:
  /// The rings and the listener must outlive it. The cluster and the randomness are used only here.
  Sidecar(const Cluster& cluster, NodeId self, SidecarSettings settings, SidecarRings& rings, Listener& listener,
          Randomness& randomness, std::function<int64_t()> unix_milliseconds);
  ~Sidecar() override;

  /// Throws Error if a committed change is damaged: the node must stop.
  bool poll(Instant now) override;
  Instant deadline() const override;

  // These three are only for when no stage is being polled.

  /// Takes what is in the rings, and then these events. `seed` is given only if the state is then the one that the next
  /// epoch begins with. Returns whether the state stays. Clients stay connected, and their requests go to that epoch's
  /// leader.
  bool end_epoch(const std::deque<SidecarEvent>& last_events, const std::optional<sidecar::Seed>& seed);
  void set_members(const Cluster& cluster, NodeId self);
  /// Closes the connections of users that are gone. Changed rights hold from each connection's next command.
  void set_users(sidecar::Users users);

  /// The last change committed here. Nodes that agree on it have equal states.
  EntryId applied() const;
  /// The state as of applied(). Null on a store-only node, while a leader has changes that are not committed, and
  /// from StartOver until the state is whole again.
  const sidecar::State* committed_state() const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sherd
