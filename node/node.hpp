// A whole node: its stages, and the rings that join them. The world enters only through the interfaces given here,
// so the same node runs on a host or in a simulation.
#pragma once

#include <optional>
#include <vector>

#include "controlplane/control_plane.hpp"
#include "controlplane/log/log_store.hpp"
#include "dataplane/dataplane.hpp"
#include "node/config/node_config.hpp"
#include "sidecar/sidecar.hpp"

namespace sherd {

/// The sixth interface, the clock, belongs to whoever polls the stages. All of these outlive the node.
struct World {
  DatagramPort& port;
  ControlNetwork& network;
  BlockDevice& disk;
  /// Used from every stage's thread.
  Randomness& randomness;
  AeadSource& ciphers;
  /// Null on an untrusted node.
  Listener* clients = nullptr;
};

class Node {
 public:
  /// Recovers the log. Throws Error if the data folder is damaged, or is not the one that this member was given.
  Node(const NodeConfig& config, World world, LogSettings log_settings = {});

  /// Once no stage is being polled any more: makes durable what the node knew.
  void finish();

  struct Rings {
    PlaneRings planes;
    LogRings log;
    SidecarRings sidecar;
    std::vector<WorkerRings> workers;
  };
  Rings& rings() { return rings_; }

  LogStore& log() { return log_; }
  Dataplane& dataplane() { return dataplane_; }
  ControlPlane& control_plane() { return control_plane_; }
  /// Null on an untrusted node.
  Sidecar* sidecar() { return sidecar_ ? &*sidecar_ : nullptr; }
  std::vector<SharingWorker>& workers() { return workers_; }

 private:
  Rings rings_;
  LogStore log_;
  Dataplane dataplane_;
  ControlPlane control_plane_;
  std::optional<Sidecar> sidecar_;
  std::vector<SharingWorker> workers_;
};

}  // namespace sherd
