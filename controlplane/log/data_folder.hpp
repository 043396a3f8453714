// A data folder says by itself which cluster, epoch, x, t and scheme it belongs to. Only formatting makes one: a node
// never formats its own, because an emptied folder that voted again would have forgotten its promises.
#pragma once

#include "controlplane/log/block_device.hpp"
#include "protocol/cluster.hpp"

namespace sherd {

inline constexpr uint32_t disk_format_version = 1;

struct FolderIdentity {
  Cluster cluster;
  NodeId node;

  const FolderId& folder() const { return cluster.member(node).folder; }

  bool operator==(const FolderIdentity&) const = default;
  static auto fields(auto& self) { return std::tie(self.cluster, self.node); }
};

/// Throws Error if the folder holds any file.
void format_folder(BlockDevice& device, const FolderIdentity& identity);

/// Throws Error if the folder is not formatted, is in a newer format, or has lost both copies of its identity.
FolderIdentity read_identity(BlockDevice& device);

/// The write that puts copy 0 or 1 of the identity in its place.
DiskOperation identity_write(const FolderIdentity& identity, size_t copy);
/// Rewrites a copy that is damaged, if it can. Blocks.
void restore_identity(BlockDevice& device, const FolderIdentity& identity);

}  // namespace sherd
