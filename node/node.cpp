#include "node/node.hpp"

#include "base/error.hpp"
#include "controlplane/log/data_folder.hpp"

namespace sherd {
namespace {

/// A node that voted from any other folder would have forgotten its promises, or would mix two holders' shares.
BlockDevice& own_folder(BlockDevice& disk, const NodeConfig& config) {
  const FolderIdentity identity = read_identity(disk);
  const Member& self = config.cluster.member(config.self);
  const std::string where = disk.location();
  if (identity.cluster.id != config.cluster.id) {
    throw Error("the data folder {} belongs to another cluster; point this node at its own", where);
  }
  if (identity.node != config.self) {
    throw Error("the data folder {} belongs to {}, not to {}; point this node at its own", where,
                identity.cluster.member(identity.node).name, self.name);
  }
  if (identity.folder() != self.folder) {
    throw Error("the data folder {} is not the one with which {} joined the cluster, so it may not vote", where,
                self.name);
  }
  if (identity.cluster != config.cluster) {
    throw Error(
        "the [cluster] or [[member]] tables differ from those that the data folder {} was formatted with; "
        "members, threshold, scheme and quorums cannot be changed by editing them, so undo the edit",
        where);
  }
  return disk;
}

}  // namespace

Node::Node(const NodeConfig& config, World world, LogSettings log_settings)
    : rings_{.workers = std::vector<WorkerRings>(config.cores.sharing.size())},
      log_(own_folder(world.disk, config), rings_.log, world.randomness, log_settings),
      dataplane_(
          config.cluster, config.self, config.recovered_name, config.tuning, log_.take_recovered(sealed_log),
          {rings_.planes, rings_.log, rings_.sidecar, rings_.workers, world.port, world.ciphers, world.randomness}),
      control_plane_(
          config.cluster, config.self, config.tuning, config.control_addresses,
          {std::string(world.port.kind()), world.port.address(), world.port.largest_datagram()}, dataplane_.standing(),
          {rings_.planes, rings_.log, rings_.sidecar, world.network, world.randomness, world.port.filter()}) {
  SHERD_ASSERT(config.cluster.member(config.self).trusted == (world.clients != nullptr));
  if (world.clients != nullptr) {
    sidecar_.emplace(config.cluster, config.self, config.sidecar, rings_.sidecar, *world.clients, world.randomness);
  }
  for (WorkerRings& rings : rings_.workers) workers_.emplace_back(rings);
}

void Node::finish() {
  // What does not fit the ring was never reported durable, so nothing rests on it.
  dataplane_.hand_over_writes();
  log_.finish();
}

}  // namespace sherd
