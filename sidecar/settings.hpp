// The [resp] table of a trusted node's configuration, but for its address.
#pragma once

#include <optional>
#include <string>

#include "base/clock.hpp"
#include "base/limits.hpp"
#include "sidecar/users.hpp"

namespace sherd {

struct SidecarSettings {
  /// The default user's, unless `users` has one of that name.
  std::optional<std::string> password;
  sidecar::Users users;
  /// A command is answered within this time, if only with NOQUORUM or UNCERTAIN.
  Duration request_deadline = 5s;
  /// Past this many bytes of keyspace, commands that could add to it are refused. Zero is no cap.
  size_t max_memory = 0;
  size_t max_connections = limits::connections;
  /// For all connections' input, requests and unread replies together. Past it, all but small commands wait.
  size_t client_memory = 256 * MiB;
  /// The leader does nothing else while a script runs, so this must be well below the election time-out.
  Duration script_time = 250ms;
  size_t script_memory = 64 * MiB;
  /// How many small batches may await their commit at once.
  size_t pipeline_depth = 4;
  /// A snapshot begins once the log is this much longer than twice the live data.
  size_t snapshot_after = 64 * MiB;
  /// How much of a snapshot goes in one change, and so the most that a client's write waits behind.
  size_t snapshot_step = 128 * KiB;

  bool needs_password() const { return password || users.find(sidecar::default_user) != nullptr; }
};

}  // namespace sherd
