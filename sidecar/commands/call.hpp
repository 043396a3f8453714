// What a command's handler is given. Its arity has been checked, and it writes exactly one reply if that fits.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "protocol/resp/reply_writer.hpp"
#include "sidecar/settings.hpp"
#include "sidecar/state/draft.hpp"

namespace sherd::sidecar {

/// The command's name comes first.
using Arguments = std::span<const std::string_view>;

/// For a command that runs on the leader. Only one flagged as a write may edit the draft.
struct KeyspaceCall {
  Arguments arguments;
  resp::ReplyWriter& reply;
  Draft& draft;
  /// What the requester has set aside for this reply.
  size_t reply_room = 0;
  size_t wanted_room = 0;

  /// Asked before a reply that holds values, and before any edit. If false, return: the command is sent again.
  bool reply_fits(size_t bytes) {
    if (bytes > reply_room) wanted_room = bytes;
    return bytes <= reply_room;
  }

  const Item* find(std::string_view key) const { return draft.keyspace().find(key); }
};

/// What a connection remembers about its client.
struct Client {
  uint64_t id = 0;
  resp::Version version = resp::Version::resp2;
  bool authenticated = false;
  /// Null for the default user, while that has only the password file.
  std::shared_ptr<const User> user;
  bool quitting = false;
  std::string name;
};

/// This node's own view, which may be behind or ahead of what is committed.
struct NodeReport {
  std::string_view name;
  /// Empty if none is known.
  std::string_view leader;
  Slot applied;
  Duration uptime{};
  size_t connections = 0;
  size_t keys = 0;
  size_t memory_bytes = 0;
  uint64_t dropped_messages = 0;
};

using Reporter = std::function<NodeReport()>;

/// For a command that the node answers by itself, with or without a quorum.
struct LocalCall {
  Arguments arguments;
  resp::ReplyWriter& reply;
  Client& client;
  const SidecarSettings& settings;
  const Reporter& report;
};

constexpr char lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

/// Whether `argument` is the lower-case `word`, in any case.
constexpr bool is_word(std::string_view argument, std::string_view word) {
  return std::ranges::equal(argument, word, {}, lower_case);
}

/// As much of an argument as an error may quote.
inline std::string_view excerpt(std::string_view argument, size_t most = 128) {
  argument = argument.substr(0, most);
  return argument.substr(0, argument.find('\0'));
}

inline std::string arity_error(std::string_view command) {
  return std::string("ERR wrong number of arguments for '").append(command).append("' command");
}

inline constexpr std::string_view syntax_error = "ERR syntax error";
inline constexpr std::string_view integer_error = "ERR value is not an integer or out of range";

}  // namespace sherd::sidecar
