// Times durable writes as the log makes them, in a file that has no name and so is gone however the process ends.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "cli/doctor/finding.hpp"

namespace sherd::cli::doctor {

struct SyncMeasurement {
  /// Why the folder could not be opened, or the file made or written: an errno value, or zero.
  int error = 0;
  size_t free_bytes = 0;
  bool in_memory = false;
  bool direct = false;
  /// Empty after an error, or if the disk is so full that the probe would take what a node needs.
  std::vector<Duration> times;
};

/// Writes at most half a MiB, and starts no write after a second.
SyncMeasurement measure_syncs(const std::filesystem::path& folder);

/// Only the node's data folder is ever to be given away or moved. Any other may be something like /tmp.
enum class FolderKind { data, other };

void check_syncs(const std::filesystem::path& folder, FolderKind kind, SyncMeasurement measurement, Findings& findings);

/// Whether a node has the folder.
bool is_in_use(const std::filesystem::path& folder);

}  // namespace sherd::cli::doctor
