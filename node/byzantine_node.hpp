// A whole node of a Byzantine cluster. The world enters only through the interfaces given here, so the same node runs
// on a host or in a simulation. It has no Redis port, and stays in one epoch.
#pragma once

#include "controlplane/byzantine/station.hpp"
#include "controlplane/epochs/archive.hpp"
#include "dataplane/ferry.hpp"
#include "node/config/node_config.hpp"

namespace sherd {

class ByzantineNode {
 public:
  /// All of these outlive the node.
  struct World {
    ControlNetwork& network;
    BlockDevice& disk;
    Randomness& randomness;
    /// May be null.
    Keeper* keeper = nullptr;
    /// Both are null on a node that has no data port.
    DatagramPort* port = nullptr;
    AeadSource* ciphers = nullptr;
  };

  /// Replays the journal. Throws Error if the data folder is damaged or is not this member's, or if the council or the
  /// secrets do not go with the configuration. The configuration and the council must outlive it.
  ByzantineNode(const NodeConfig& config, const byzantine::Council& council, const byzantine::Secrets& secrets,
                World world, LogSettings log_settings = {});

  // Its stages. The rings between the first two are those of archive().current().
  Archive& archive() { return archive_; }
  byzantine::Station& station() { return *station_; }
  /// Null without a data port.
  Ferry* ferry() { return ferry_ ? &*ferry_ : nullptr; }
  FerryRings& ferry_rings() { return ferry_rings_; }

  /// Once none is being polled any more: makes durable what the node knew.
  void finish();

 private:
  FerryRings ferry_rings_;
  Archive archive_;
  std::optional<Ferry> ferry_;
  std::optional<byzantine::Station> station_;
};

}  // namespace sherd
