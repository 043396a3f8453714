#include "node/own_folder.hpp"

#include "base/error.hpp"
#include "controlplane/log/data_folder.hpp"

namespace sherd {

void require_own_folder(BlockDevice& disk, const NodeConfig& config) {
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
        "members, threshold, scheme and quorums cannot be changed by editing them, so undo the edit and use `sherd "
        "member` or `sherd quorum`",
        where);
  }
}

void require_own_folder(const Tenure& tenure, const std::string& where, const NodeConfig& config) {
  const Member& self = config.cluster.member(config.self);
  if (tenure.cluster != config.cluster.id) {
    throw Error("the data folder {} belongs to another cluster; point this node at its own", where);
  }
  if (tenure.folder != self.folder) {
    throw Error("the data folder {} is not the one with which {} joined the cluster, so it may not vote", where,
                self.name);
  }
}

}  // namespace sherd
