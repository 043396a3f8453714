// The file in which a data folder records the epoch that it has moved on to. A folder that is still in the epoch with
// which it was laid out has none, and is in disk format 1.
#pragma once

#include "controlplane/log/block_device.hpp"
#include "protocol/charter.hpp"

namespace sherd {

inline constexpr const char* tenure_file = "charter";

struct Tenure {
  ClusterId cluster{};
  /// Zeros in a recovered node's.
  FolderId folder{};
  /// None in the folder of a node that has yet to hear from its cluster.
  std::optional<Charter> charter;
  bool was_member = false;

  static auto fields(auto& self) { return std::tie(self.cluster, self.folder, self.charter, self.was_member); }
};

/// For a node that is to join a running cluster. Throws Error if the folder holds any file.
void format_joining_folder(BlockDevice& folder, const ClusterId& cluster, const FolderId& id);

/// Nothing if there is no such file. Throws Error if it is damaged, or of a newer format.
std::optional<Tenure> read_tenure(BlockDevice& folder);
/// The same, from the file's bytes. `path` is for messages.
Tenure parse_tenure(ByteView file, const std::string& path);
/// Blocks. A crash leaves the old record or the new one.
void write_tenure(BlockDevice& folder, const Tenure& tenure);

}  // namespace sherd
