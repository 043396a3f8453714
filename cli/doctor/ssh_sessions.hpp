// Finds the SSH sessions that this host serves in the calling thread's network namespace.
#pragma once

#include <set>

#include "base/address.hpp"

namespace sherd::cli::doctor {

/// Without ports.
struct SshSession {
  Address local;
  Address remote;
  auto operator<=>(const SshSession&) const = default;
};

/// Connections to port 22, those that an SSH server's process holds, which only root can see, and the caller's own.
std::set<SshSession> find_ssh_sessions();

}  // namespace sherd::cli::doctor
