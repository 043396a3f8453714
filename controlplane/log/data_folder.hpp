// A data folder says by itself which cluster, epoch, x, t and scheme it belongs to. Only formatting makes one: a node
// never formats its own, because an emptied folder that voted again would have forgotten its promises.
#pragma once

#include "base/codec.hpp"
#include "controlplane/log/block_device.hpp"
#include "protocol/cluster.hpp"

namespace sherd {

/// The newest that this build reads. A folder moves on to it only when it leaves the epoch with which it was laid out.
inline constexpr uint32_t disk_format_version = 2;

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
/// Leaves only the version in the file, so that the first release refuses the folder by name. Blocks.
void retire_identity(BlockDevice& device);

// A record, such as the identity, is a file with two copies of the same bytes, which start with the format's version.

void require_empty(BlockDevice& device);
Buffer begin_record(uint32_t version);
/// Throws Error if the record is not Sherd's, or is newer than this build.
uint32_t read_format_version(Reader& record, const std::string& path);
BlockBuffer seal_both_copies(const Bytes& record);
/// A crash leaves the old record or the new.
void replace_record(BlockDevice& device, const std::string& file, const Bytes& record);
/// Nothing if both are damaged.
std::optional<Bytes> read_either_copy(BlockDevice& device, const std::string& file);
std::optional<Bytes> open_either_copy(ByteView file);

}  // namespace sherd
