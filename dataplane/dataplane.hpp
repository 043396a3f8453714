// The poll loop that owns the datagram port and the log's live promise. Each turn takes a burst from every source,
// steps the protocol, deals, and sends a burst to each peer. It never blocks, and never touches a disk or a stream.
#pragma once

#include <span>
#include <vector>

#include "base/stage.hpp"
#include "dataplane/batcher.hpp"
#include "dataplane/dispatcher.hpp"
#include "dataplane/nap.hpp"
#include "protocol/replica.hpp"

namespace sherd {

class Dataplane final : public Stage {
 public:
  struct Wiring {
    PlaneRings& planes;
    LogRings& log;
    SidecarRings& sidecar;
    std::span<WorkerRings> workers;
    DatagramPort& port;
    AeadSource& ciphers;
    Randomness& randomness;
  };

  Dataplane(const Cluster& cluster, NodeId self, const std::string& recovered_name, const Tuning& tuning,
            RecoveredLog recovered, Wiring wiring);

  ~Dataplane() override;

  /// Before it is first polled.
  void begin_with(Seeding seeding) { replica_.begin_with(std::move(seeding)); }
  /// For the end of its epoch, once it is polled no more: what the sidecar has yet to be told, and whether the state
  /// will then be that seed's.
  std::deque<SidecarEvent> take_events() { return std::exchange(effects_.events, {}); }
  bool stopped_for(const SeedId& seed) const { return replica_.stopped_for(seed); }

  /// Throws Error once this node is fenced.
  bool poll(Instant now) override;
  Instant deadline() const override;

  /// Only before it is first polled, or from its own thread.
  Standing standing() const { return replica_.standing(); }
  /// For shutdown: hands the log what still waits for it. False once nothing is left.
  bool hand_over_writes();

 private:
  bool take_from_control_plane(Instant now);
  bool take_from_network(Instant now);
  bool take_from_log();
  bool take_from_sidecar();
  bool deliver(Arrival arrival, Instant now);
  bool deal(Instant now);
  bool carry_out_effects();
  void inform_filter();
  bool publish_standing(Instant now);

  const Cluster& cluster_;
  NodeId self_;
  const Tuning& tuning_;
  Wiring wiring_;
  Effects effects_;
  Replica replica_;
  Links links_;
  Batcher batcher_;
  Dispatcher dispatcher_;
  std::vector<Arrival> arrivals_;

  Standing published_;
  Instant publish_at_;
  bool publish_pending_ = false;
  Nap nap_;
};

}  // namespace sherd
