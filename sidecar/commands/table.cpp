#include "sidecar/commands/table.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "sidecar/commands/handlers.hpp"

namespace sherd::sidecar {
namespace {

using enum Command::Flag;
namespace strings = string_commands;
namespace keys = key_commands;
namespace connection = connection_commands;
namespace server = server_commands;

constexpr Command::Keys no_keys{};
constexpr Command::Keys one_key{1, 1, 1};
constexpr Command::Keys all_keys{1, -1, 1};
constexpr Command::Keys key_value_pairs{1, -1, 2};

constexpr auto table = std::to_array<Command>({
    {"decr", 2, write | deny_oom | fast, one_key, strings::decr, "string", "Subtract one from a counter"},
    {"decrby", 3, write | deny_oom | fast, one_key, strings::decrby, "string", "Subtract from a counter"},
    {"get", 2, readonly | fast, one_key, strings::get, "string", "Read a value"},
    {"incr", 2, write | deny_oom | fast, one_key, strings::incr, "string", "Add one to a counter"},
    {"incrby", 3, write | deny_oom | fast, one_key, strings::incrby, "string", "Add to a counter"},
    {"mget", -2, readonly | fast, all_keys, strings::mget, "string", "Read several values at once"},
    {"mset", -3, write | deny_oom, key_value_pairs, strings::mset, "string", "Store several values at once"},
    {"set", -3, write | deny_oom, one_key, strings::set, "string", "Store a value"},
    {"strlen", 2, readonly | fast, one_key, strings::strlen, "string", "Measure a value"},

    {"dbsize", 1, readonly | fast, no_keys, keys::dbsize, "server", "Count all keys"},
    {"del", -2, write, all_keys, keys::del, "generic", "Remove keys"},
    {"exists", -2, readonly | fast, all_keys, keys::exists, "generic", "Count the given keys that are present"},

    {"auth", -2, no_auth | fast, no_keys, connection::auth, "connection", "Give the password"},
    {"client", -2, container, no_keys, {}, "connection", "Describe this connection"},
    {"client|getname", 2, 0, no_keys, connection::client_getname, "connection", "Read this connection's name"},
    {"client|id", 2, 0, no_keys, connection::client_id, "connection", "Read this connection's number"},
    {"client|setinfo", 4, 0, no_keys, connection::client_setinfo, "connection", "Announce the client library"},
    {"client|setname", 3, 0, no_keys, connection::client_setname, "connection", "Name this connection"},
    {"echo", 2, fast, no_keys, connection::echo, "connection", "Repeat the argument"},
    {"hello", -1, no_auth | fast, no_keys, connection::hello, "connection", "Choose the protocol version"},
    {"ping", -1, fast, no_keys, connection::ping, "connection", "Check that this node is alive"},
    {"quit", -1, no_auth | fast, no_keys, connection::quit, "connection", "End this connection"},
    {"select", 2, fast, no_keys, connection::select, "connection", "Choose database 0"},

    {"command", -1, container, no_keys, server::command_info, "server", "Describe the commands"},
    {"command|count", 2, 0, no_keys, server::command_count, "server", "Count the commands"},
    {"command|docs", -2, 0, no_keys, server::command_docs, "server", "Summarise commands"},
    {"command|info", -2, 0, no_keys, server::command_info, "server", "Give commands' arity, flags and keys"},
    {"config", -2, container, no_keys, {}, "server", "Look at settings"},
    {"config|get", -3, 0, no_keys, server::config_get, "server", "Read settings"},
    {"info", -1, 0, no_keys, server::info, "server", "Report on this node"},
});

constexpr size_t longest_name = 32;
constexpr size_t index_cells = std::bit_ceil(4 * table.size());

constexpr size_t first_cell(std::string_view name) {
  size_t hash = 0;
  for (const char letter : name) hash = hash * 31 + (static_cast<uint8_t>(letter) | 0x20U);
  return hash % index_cells;
}

/// A hash table from name to row, built by the compiler.
constexpr auto name_index = [] {
  std::array<const Command*, index_cells> cells{};
  for (const Command& command : table) {
    size_t cell = first_cell(command.name);
    while (cells[cell] != nullptr) cell = (cell + 1) % index_cells;
    cells[cell] = &command;
  }
  return cells;
}();

static_assert(std::ranges::all_of(table, [](const Command& command) { return command.name.size() <= longest_name; }));

std::string unknown_command(Arguments arguments) {
  constexpr size_t most = 128;
  std::string quoted;
  for (size_t index = 1; index < arguments.size() && quoted.size() < most; ++index) {
    quoted += fmt::format("'{}' ", excerpt(arguments[index], most - quoted.size()));
  }
  return fmt::format("ERR unknown command '{}', with args beginning with: {}", excerpt(arguments[0]), quoted);
}

std::string unknown_subcommand(const Command& parent, std::string_view name) {
  std::string capitals(parent.name);
  for (char& letter : capitals) letter = static_cast<char>(letter - 'a' + 'A');
  return fmt::format("ERR unknown subcommand '{}'. Try {} HELP.", excerpt(name), capitals);
}

bool fits_arity(const Command& command, int count) {
  return command.arity >= 0 ? count == command.arity : count >= -command.arity;
}

template <typename Test>
bool every_key(const Command::Keys& positions, Arguments arguments, Test test) {
  if (positions.first == 0) return true;
  const int last = positions.last < 0 ? static_cast<int>(arguments.size()) + positions.last : positions.last;
  for (int index = positions.first; index <= last; index += positions.step) {
    if (!test(arguments[static_cast<size_t>(index)])) return false;
  }
  return true;
}

}  // namespace

std::span<const Command> all_commands() { return table; }

const Command* find_command(std::string_view name) {
  if (name.size() > longest_name) return nullptr;
  size_t cell = first_cell(name);
  while (name_index[cell] != nullptr && !is_word(name, name_index[cell]->name)) cell = (cell + 1) % index_cells;
  return name_index[cell];
}

const Command* resolve_command(Arguments arguments, std::string& error) {
  const Command* command = find_command(arguments[0]);
  if (command == nullptr || command->is_subcommand()) {
    error = unknown_command(arguments);
    return nullptr;
  }
  if (command->has(container) && arguments.size() > 1) {
    const Command& parent = *command;
    command = find_command(fmt::format("{}|{}", parent.name, arguments[1].substr(0, longest_name)));
    if (command == nullptr) {
      error = unknown_subcommand(parent, arguments[1]);
      return nullptr;
    }
  }
  if (!fits_arity(*command, static_cast<int>(arguments.size()))) {
    error = arity_error(command->name);
    return nullptr;
  }
  if (!every_key(command->keys, arguments, [](std::string_view key) { return key.size() <= limits::key_bytes; })) {
    error = fmt::format("ERR key is too long: the limit is {} bytes", limits::key_bytes);
    return nullptr;
  }
  return command;
}

std::string find_denial(const User& user, const Command& command, Arguments arguments) {
  // A command that names no key is about all of them.
  const bool sees_all = command.uses_keyspace() && command.keys.first == 0;
  if ((user.read_only && command.has(write)) || (sees_all && !user.prefixes.empty())) {
    return fmt::format("NOPERM this user has no permissions to run the '{}' command", command.name);
  }
  if (every_key(command.keys, arguments, [&](std::string_view key) { return user.may_name(key); })) return {};
  return "NOPERM this user has no permissions to access one of the keys used as arguments";
}

}  // namespace sherd::sidecar
