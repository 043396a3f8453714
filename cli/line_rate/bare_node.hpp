// The product's dataplane with nothing else of a node around it. The harness holds the other end of each of its rings,
// and gives the answers that a control plane and a log would give in a new cluster where nothing fails.
#pragma once

#include "cli/line_rate/diskless_log.hpp"
#include "cli/line_rate/port_switch.hpp"
#include "cli/line_rate/timed_world.hpp"
#include "dataplane/dataplane.hpp"

namespace sherd::line_rate {

class BareNode {
 public:
  struct Wiring {
    PortSwitch& port;
    AeadSource& ciphers;
    Stopwatch& watch;
    std::span<WorkerRings> workers;
  };

  /// Its links to the far end are up at once.
  BareNode(const Hello& hello, NodeId self, Wiring wiring);

  /// One timed turn of the dataplane, and one of its stand-ins.
  bool poll(Instant now);
  Instant deadline() const { return dataplane_.deadline(); }

  void campaign();
  SidecarRings& sidecar() { return sidecar_; }
  const DisklessLog& log() const { return log_; }

  /// A dataplane publishes its counters only now and then. Nothing until they cover all that it had been given when
  /// this was first called.
  std::optional<LinkCounters> final_counters();

 private:
  bool answer_as_control_plane();

  Cluster cluster_;
  NodeId self_;
  Tuning tuning_;
  PortSwitch& switch_;
  Stopwatch& watch_;
  DatagramPort& port_;
  SystemRandomness randomness_;
  TimedPort timed_port_;
  TimedCiphers timed_ciphers_;
  TimedRandomness timed_randomness_;

  PlaneRings planes_;
  LogRings log_rings_;
  SidecarRings sidecar_;
  DisklessLog log_{log_rings_};
  Dataplane dataplane_;

  LinkCounters counters_;
  std::optional<uint64_t> counters_must_cover_;
};

}  // namespace sherd::line_rate
