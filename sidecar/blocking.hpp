// How a command blocks. The leader never holds one: it runs it at once, and if it finds nothing, answers null and notes
// which keys that node awaits. When one of them appears it stirs the node, whose longest-waiting client asks again. A
// client that is served stirs the next. So a pop is an ordinary write, and a change of leader only makes all ask again.
#pragma once

#include "base/clock.hpp"
#include "sidecar/commands/table.hpp"

namespace sherd::sidecar {

/// A waiting client asks again this often, so that the leader can forget what nobody has asked for in twice as long.
inline constexpr Duration longest_sleep = 30s;

inline std::string awaited_name(Type type, DatabaseId database, std::string_view key) {
  return std::string{static_cast<char>(type), static_cast<char>(database)}.append(key);
}

/// What would end a blocking command's wait.
std::vector<std::string> awaited_by(const Command& command, Arguments arguments, DatabaseId database);

struct Timeout {
  /// Zero is for ever.
  Duration duration{};
  /// The reply, if it is not valid.
  std::string_view error;
};

Timeout parse_timeout(std::string_view seconds);
Timeout timeout_of(const Command& command, Arguments arguments);

inline bool is_null_reply(std::string_view reply) { return reply == "*-1\r\n" || reply == "_\r\n"; }

}  // namespace sherd::sidecar
