// The table of commands. Dispatch, checks on arguments, and COMMAND's replies all come from it. Each family of commands
// has a source file, which gives its rows.
#pragma once

#include "sidecar/commands/call.hpp"
#include "sidecar/commands/local_call.hpp"

namespace sherd::sidecar {

using KeyspaceHandler = void (*)(KeyspaceCall&);
using LocalHandler = void (*)(LocalCall&);

struct Command {
  enum Flag : uint16_t {
    write = 1 << 0,
    readonly = 1 << 1,
    /// Refused once the keyspace is past its memory cap.
    deny_oom = 1 << 2,
    fast = 1 << 3,
    no_auth = 1 << 4,
    /// Its second argument picks a row named "this|that".
    container = 1 << 5,
    /// Logged, as a write is, although a read-only user may run it.
    may_replicate = 1 << 6,
    /// If its reply is null, the client's node waits and sends it again. See sidecar/blocking.hpp.
    blocking = 1 << 7,
    no_script = 1 << 8,
    no_multi = 1 << 9,
    /// It sees or changes keys that it does not name, so a user with prefixes may not run it.
    all_keys = 1 << 10,
    /// Its handler needs the caller's rights.
    checks_rights = 1 << 11,
    /// Handled by the connection's Dialogue.
    dialogue = 1 << 12,
    /// Only a node sends it. To a client it is unknown.
    internal = 1 << 13,
    /// It may wait for extents, so it cannot run within another command.
    recalls = 1 << 14,
    /// Its keys are channels or streams.
    other_names = 1 << 15,
  };

  /// Positions of the arguments that are keys. None if `first` is 0; a negative `last` counts from the end.
  struct Keys {
    int first = 0;
    int last = 0;
    int step = 0;
    /// If not 0, this argument is a count of further keys, which follow it.
    int counted_at = 0;
  };

  /// With both, the node answers it by itself, and the leader only within a transaction or a script. A container that
  /// needs a subcommand has neither.
  struct Handlers {
    KeyspaceHandler on_leader = nullptr;
    LocalHandler here = nullptr;

    constexpr Handlers() = default;
    constexpr Handlers(KeyspaceHandler leader, LocalHandler local = nullptr) : on_leader(leader), here(local) {}
    constexpr Handlers(LocalHandler local) : here(local) {}
  };

  std::string_view name;
  /// Counts the name. A negative one is a minimum.
  int arity = 0;
  unsigned flags = 0;
  Keys keys;
  Handlers handlers;
  std::string_view summary;
  /// Filled in from its family.
  std::string_view group;

  bool has(Flag flag) const { return (flags & flag) != 0; }
  bool logged() const { return (flags & (write | may_replicate)) != 0; }
  bool uses_keyspace() const { return handlers.on_leader != nullptr && handlers.here == nullptr; }
  /// Whether it can take far longer than its own size and its reply's account for.
  bool may_be_slow() const { return has(fast) ? name == "publish" : name != "set"; }
  bool is_subcommand() const { return name.find('|') != std::string_view::npos; }
};

inline constexpr Command::Keys no_keys{};
inline constexpr Command::Keys one_key{1, 1, 1};
inline constexpr Command::Keys two_keys{1, 2, 1};
inline constexpr Command::Keys only_keys{1, -1, 1};

struct Family {
  /// As COMMAND DOCS names it.
  std::string_view group;
  std::span<const Command> rows;
};

std::span<const Command> all_commands();

/// By its full name, in any letter case. Null if there is none.
const Command* find_command(std::string_view name);
/// The same, by the first word or two of a call.
const Command* find_command(Arguments arguments);

enum class Sender : bool { client, node };

/// The command that may be called with these arguments, or null and the error to reply with.
const Command* resolve_command(Arguments arguments, std::string& error, Sender sender = Sender::client);

/// Those that its row shows. A count that is no number, or too large, gives none: its handler refuses that.
std::vector<std::string_view> keys_of(const Command& command, Arguments arguments);

/// The error to reply with if the user may not make this call, or empty.
std::string find_denial(const Rights& rights, const Command& command, Arguments arguments);

/// Runs a command that has a handler on the leader, or refuses it for want of memory.
void run_command(const Command& command, KeyspaceCall& call);

}  // namespace sherd::sidecar
