// The one table of commands. Dispatch, checks on arguments, and COMMAND's replies all come from it.
#pragma once

#include <variant>

#include "sidecar/commands/call.hpp"

namespace sherd::sidecar {

using KeyspaceHandler = void (*)(KeyspaceCall&);
using LocalHandler = void (*)(LocalCall&);

struct Command {
  enum Flag : uint8_t {
    write = 1 << 0,
    readonly = 1 << 1,
    /// Refused once the keyspace is past its memory cap.
    deny_oom = 1 << 2,
    fast = 1 << 3,
    no_auth = 1 << 4,
    /// Its second argument picks a row named "this|that".
    container = 1 << 5,
  };

  /// Positions of the arguments that are keys. None if `first` is 0; a negative `last` counts from the end.
  struct Keys {
    int first = 0;
    int last = 0;
    int step = 0;
  };

  std::string_view name;
  /// Counts the name. A negative one is a minimum.
  int arity = 0;
  unsigned flags = 0;
  Keys keys;
  /// None for a container that needs a subcommand.
  std::variant<std::monostate, KeyspaceHandler, LocalHandler> handler;
  std::string_view group;
  std::string_view summary;

  bool has(Flag flag) const { return (flags & flag) != 0; }
  bool uses_keyspace() const { return std::holds_alternative<KeyspaceHandler>(handler); }
  bool is_subcommand() const { return name.find('|') != std::string_view::npos; }
};

std::span<const Command> all_commands();

/// By its full name, in any letter case. Null if there is none.
const Command* find_command(std::string_view name);

/// The command that may be called with these arguments, or null and the error to reply with.
const Command* resolve_command(Arguments arguments, std::string& error);

/// The error to reply with if the user may not make this call, or empty.
std::string find_denial(const User& user, const Command& command, Arguments arguments);

}  // namespace sherd::sidecar
