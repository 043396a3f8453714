// The stage that runs a Byzantine store on one node: its replica, its connections to peers, dealers and administrators,
// its journal, and the two parts that need randomness.
#pragma once

#include "base/stage.hpp"
#include "controlplane/keeper.hpp"
#include "controlplane/lanes.hpp"
#include "controlplane/log/block_device.hpp"
#include "link/stream.hpp"
#include "protocol/byzantine/council.hpp"
#include "protocol/control_messages.hpp"
#include "protocol/log_messages.hpp"
#include "protocol/tuning.hpp"

namespace sherd::byzantine {

class Replica;

inline constexpr LogId byzantine_log{3};

class Station final : public Stage {
 public:
  struct Wiring {
    ControlNetwork& network;
    Randomness& randomness;
    /// May be null.
    Keeper* keeper = nullptr;
    /// Nothing on a node that has no data port.
    std::optional<Lanes::Wiring> lanes;
  };

  /// Replays the journal in `shelf`, which nothing else may be using. Blocks, and throws Error. The journal is
  /// compacted once it is `slack` longer than twice the state.
  Station(Charter listed, NodeId self, const Council& council, const Secrets& secrets, const Tuning& tuning,
          size_t slack, BlockDevice& shelf, Wiring wiring);
  ~Station() override;
  /// Before the first poll: the log of that shelf.
  void attach(LogRings& rings);

  bool poll(Instant now) override;
  Instant deadline() const override;
  /// For shutdown: hands the disk writer what still waits.
  void finish();

  /// Its role is leader while it is the primary of a view that has begun. `leader` is then, on every node where that
  /// view has begun, the view's number plus one and its primary. `committed` is what it has executed, `floor` the
  /// stable checkpoint, and `links` the peers to which it is connected. Its own counters start with "byzantine_".
  NodeStatus status() const;
  Details details() const;
  const Replica& replica() const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sherd::byzantine
