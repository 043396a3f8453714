#include "sidecar/commands/table.hpp"

#include <fmt/core.h>

#include <bit>

#include "protocol/resp/integer.hpp"
#include "sidecar/commands/families.hpp"

namespace sherd::sidecar {
namespace {

using enum Command::Flag;

constexpr size_t longest_name = 32;

/// The rows, and a hash table from name to row.
class Table {
 public:
  Table() {
    for (const Family& family : families()) {
      for (const Command& row : family.rows) rows_.emplace_back(row).group = family.group;
    }
    cells_.resize(std::bit_ceil(4 * rows_.size()));
    for (const Command& command : rows_) {
      const Command*& cell = cells_[locate(command.name)];
      SHERD_ASSERT(cell == nullptr && command.name.size() <= longest_name);
      cell = &command;
    }
  }

  std::span<const Command> rows() const { return rows_; }
  const Command* find(std::string_view name) const { return cells_[locate(name)]; }

 private:
  size_t locate(std::string_view name) const {
    const size_t mask = cells_.size() - 1;
    size_t cell = 0;
    for (const char letter : name) cell = cell * 31 + (static_cast<uint8_t>(letter) | 0x20U);
    while (cells_[cell & mask] != nullptr && !is_word(name, cells_[cell & mask]->name)) ++cell;
    return cell & mask;
  }

  std::vector<Command> rows_;
  std::vector<const Command*> cells_;
};

const Table& table() {
  static const Table built;
  return built;
}

const Command* find_subcommand(const Command& parent, std::string_view name) {
  return find_command(fmt::format("{}|{}", parent.name, name.substr(0, longest_name)));
}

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
  const int last = positions.last < 0 ? static_cast<int>(arguments.size()) + positions.last : positions.last;
  for (int index = positions.first; index != 0 && index <= last; index += positions.step) {
    if (static_cast<size_t>(index) < arguments.size() && !test(arguments[static_cast<size_t>(index)])) return false;
  }
  if (positions.counted_at == 0) return true;
  const auto counted_at = static_cast<size_t>(positions.counted_at);
  const auto count = static_cast<size_t>(resp::parse_integer(arguments[counted_at]).value_or(0));
  const Arguments rest = arguments.subspan(counted_at + 1);
  return count > rest.size() || std::ranges::all_of(rest.first(count), test);
}

}  // namespace

std::span<const Command> all_commands() { return table().rows(); }

const Command* find_command(std::string_view name) { return name.size() > longest_name ? nullptr : table().find(name); }

const Command* find_command(Arguments arguments) {
  const Command* command = find_command(arguments[0]);
  const bool goes_on = command != nullptr && command->has(container) && arguments.size() > 1;
  return goes_on ? find_subcommand(*command, arguments[1]) : command;
}

const Command* resolve_command(Arguments arguments, std::string& error, Sender sender) {
  const Command* command = find_command(arguments[0]);
  if (command == nullptr || (command->has(internal) && sender == Sender::client) || command->is_subcommand()) {
    error = unknown_command(arguments);
    return nullptr;
  }
  if (command->has(container) && arguments.size() > 1) {
    const Command& parent = *command;
    command = find_subcommand(parent, arguments[1]);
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
    error = long_key_error();
    return nullptr;
  }
  return command;
}

std::vector<std::string_view> keys_of(const Command& command, Arguments arguments) {
  std::vector<std::string_view> keys;
  every_key(command.keys, arguments, [&](std::string_view key) { return keys.push_back(key), true; });
  return keys;
}

std::string find_denial(const Rights& rights, const Command& command, Arguments arguments) {
  if ((rights.read_only && command.has(write)) || (command.has(all_keys) && !rights.prefixes.empty())) {
    return fmt::format("NOPERM this user has no permissions to run the '{}' command", command.name);
  }
  if (every_key(command.keys, arguments, [&](std::string_view key) { return rights.may_name(key); })) return {};
  return std::string(key_denied_error);
}

void run_command(const Command& command, KeyspaceCall& call) {
  if (command.has(deny_oom) && call.out_of_memory()) return call.reply.error(memory_error);
  command.handlers.on_leader(call);
}

}  // namespace sherd::sidecar
