// What the handler of a command is given if the node answers it by itself, with or without a quorum.
#pragma once

#include <functional>
#include <memory>
#include <optional>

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
  /// It is not closed for stalling.
  bool no_evict = false;
  std::string name;
  std::string library_name;
  std::string library_version;

  std::string_view user_name() const { return user ? std::string_view(user->name) : default_user; }
  void become(const User* named) {
    user = named != nullptr ? std::make_shared<const User>(*named) : nullptr;
    rights = named != nullptr ? named->rights() : Rights();
    no_evict &= !rights.restricted();
  }
};

/// A connection as it is now.
struct ClientReport {
  const Client& client;
  std::string address;
  Duration age{};
  Duration idle{};
  /// Empty before the first.
  std::string_view last_command;
  bool blocked = false;
  /// Of channels, patterns and shard channels.
  std::array<size_t, 3> subscriptions{};
  /// The commands since MULTI, if a transaction is open.
  std::optional<size_t> queued;
  size_t input_bytes = 0;
  size_t output_bytes = 0;
  size_t memory_bytes = 0;

  bool subscribed() const { return subscriptions != std::array<size_t, 3>{}; }
};

/// Since the node started.
struct Traffic {
  uint64_t accepted_connections = 0;
  uint64_t rejected_connections = 0;
  uint64_t evicted_connections = 0;
  uint64_t commands = 0;
  uint64_t input_bytes = 0;
  uint64_t output_bytes = 0;
};

/// This node's clients.
class Clientele {
 public:
  virtual ~Clientele() = default;

  /// In no order.
  virtual std::vector<uint64_t> client_ids() const = 0;
  /// Nothing if there is no such client, or it has been dismissed.
  virtual std::optional<ClientReport> describe(uint64_t id) const = 0;
  virtual size_t blocked_clients() const = 0;
  virtual const Traffic& traffic() const = 0;

  // The client must be one that describe() knows, and not the caller.
  virtual void dismiss(uint64_t id) = 0;
  /// Ends a blocked command with that error, or as if its time were up if that is empty. False if there is none.
  virtual bool unblock(uint64_t id, std::string_view error) = 0;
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
  Clientele& clients;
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
