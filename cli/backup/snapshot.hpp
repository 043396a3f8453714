// `sherd snapshot`: a backup of both keyspaces, as one file of fresh shares for each voter.
#pragma once

#include "cli/admin/administrator.hpp"
#include "cli/backup/partitioned.hpp"
#include "cli/backup/share_file.hpp"
#include "cli/init_flags.hpp"
#include "sidecar/state/operations.hpp"

namespace sherd::cli {

struct Backup {
  BackupLabel label;
  size_t files = 0;
  /// Nothing if the files are too few.
  std::optional<sidecar::State> state;
  /// Of the partitioned keyspace.
  Records records;

  /// Such as "12 keys, saved at 2026-03-01 09:30:00 UTC".
  std::string describe() const;
  Facts facts() const;
};

enum class TooFew : bool { refused, allowed };

/// Each path is a file, or a folder of them. It checks every byte of each, and that all are shares of the same data.
/// Throws an Error otherwise.
Backup read_backup(const std::vector<std::filesystem::path>& paths, TooFew too_few);

/// Reads the files again, for the bytes of the extents that the backup's state has. Each is given once.
void read_extents(const std::vector<std::filesystem::path>& paths, const Backup& backup,
                  const std::function<void(const sidecar::PutExtent&)>& visit);

/// Never overwrites. The files appear only once they have been read back.
Outcome save_snapshot(Administrator& admin, const std::filesystem::path& folder, bool plaintext);
Outcome verify_snapshot(const std::vector<std::filesystem::path>& paths, TooFew too_few);
/// Lays out a new cluster, as `sherd init` does, whose data folders hold the backup.
Outcome restore_snapshot(const std::vector<std::filesystem::path>& paths, const std::filesystem::path& folder,
                         const InitFlags& flags);

}  // namespace sherd::cli
