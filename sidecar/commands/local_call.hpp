// What the handler of a command is given if the node answers it by itself, with or without a quorum.
#pragma once

#include <functional>
#include <memory>

#include "protocol/identifiers.hpp"
#include "protocol/resp/reply_writer.hpp"
#include "sidecar/commands/arguments.hpp"
#include "sidecar/settings.hpp"
#include "sidecar/state/keyspace.hpp"

namespace sherd::sidecar {

/// The Redis release whose replies these follow. Clients choose their features by it.
inline constexpr std::string_view redis_version = "7.0.15";

/// What a connection remembers about its client.
struct Client {
  uint64_t id = 0;
  resp::Version version = resp::Version::resp2;
  bool authenticated = false;
  /// Null for the default user, while that has only the password file.
  std::shared_ptr<const User> user;
  Rights rights;
  DatabaseId database = 0;
  bool quitting = false;
  std::string name;

  void become(const User* named) {
    user = named != nullptr ? std::make_shared<const User>(*named) : nullptr;
    rights = named != nullptr ? named->rights() : Rights();
  }
};

/// This node's own view, which may be behind or ahead of what is committed.
struct NodeReport {
  std::string_view name;
  /// Empty if none is known.
  std::string_view leader;
  Slot applied;
  Duration uptime{};
  size_t connections = 0;
  const Keyspace& keyspace;
  uint64_t dropped_messages = 0;
};

using Reporter = std::function<NodeReport()>;

struct LocalCall {
  Arguments arguments;
  resp::ReplyWriter& reply;
  Client& client;
  const SidecarSettings& settings;
  const Reporter& report;
};

}  // namespace sherd::sidecar
