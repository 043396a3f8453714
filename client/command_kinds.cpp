#include "client/command_kinds.hpp"

#include <algorithm>
#include <array>

#include "client/problem.hpp"

namespace sherd::client {
namespace {

constexpr size_t longest_name = 64;

/// Positions in a row of COMMAND's reply.
constexpr size_t name_column = 0;
constexpr size_t flags_column = 2;
constexpr size_t subcommands_column = 9;

Kind kind_of(const std::string& name, const Reply& flags) {
  const auto has = [&](std::string_view flag) { return std::ranges::count(flags.elements, flag, &Reply::text) != 0; };
  if (has("blocking")) return Kind::blocking;
  // Redis 7.0 has `may_replicate` on these, but leaves it out of COMMAND's reply, and so may a node.
  constexpr std::array replicating{"eval", "evalsha", "publish", "spublish", "script|load", "script|flush"};
  const bool may_write = std::ranges::count(replicating, name) != 0;
  return has("write") || has("may_replicate") || may_write ? Kind::write : Kind::read;
}

}  // namespace

std::string name_of_command(std::string_view word) {
  std::string name(word.substr(0, longest_name));
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return name;
}

void require_stateless(std::string_view name) {
  const auto refuse = [&](std::initializer_list<std::string_view> names, std::string_view advice) {
    if (std::ranges::count(names, name) == 0) return;
    throw Problem(SHERD_INVALID, "libsherd does not carry {}: a failover would lose the connection's state. {}", name,
                  advice);
  };
  refuse({"multi", "exec", "discard", "watch", "unwatch"}, "Use EVAL, which is atomic too");
  refuse({"subscribe", "psubscribe", "ssubscribe", "unsubscribe", "punsubscribe", "sunsubscribe", "monitor", "client",
          "reset"},
         "Use a Redis client");
  refuse({"select"}, "Set the option \"database\"");
  refuse({"auth", "hello"}, R"(Set the options "user" and "password")");
  refuse({"quit"}, "Use sherd_close");
  refuse({"once.open", "once.run", "once.close"}, "Every write already runs exactly once");
}

CommandKinds::CommandKinds(const Reply& table) { learn(table); }

void CommandKinds::learn(const Reply& table) {
  for (const Reply& row : table.elements) {
    if (row.elements.size() <= flags_column) continue;
    const std::string name = name_of_command(row.elements[name_column].text);
    kinds_[name] = kind_of(name, row.elements[flags_column]);
    if (row.elements.size() > subcommands_column) learn(row.elements[subcommands_column]);
  }
}

Kind CommandKinds::of(const std::string& name, const std::string& subcommand) const {
  auto found = kinds_.find(name + '|' + subcommand);
  if (found == kinds_.end()) found = kinds_.find(name);
  return found == kinds_.end() ? Kind::read : found->second;
}

}  // namespace sherd::client
