#include "sidecar/commands/help.hpp"

#include <fmt/core.h>

#include "sidecar/commands/glob.hpp"

namespace sherd::sidecar {
namespace {

std::string in_capitals(std::string_view name) {
  std::string capitals(name);
  for (char& letter : capitals)
    letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  return capitals;
}

}  // namespace

std::vector<const Command*> subcommands_of(const Command& parent) {
  std::vector<const Command*> commands;
  if (!parent.has(Command::container)) return commands;
  const std::string prefix = fmt::format("{}|", parent.name);
  for (const Command& command : all_commands()) {
    if (command.name.starts_with(prefix)) commands.push_back(&command);
  }
  return commands;
}

bool matches_name(std::string_view pattern, std::string_view name) {
  constexpr size_t longest_pattern = 256;
  if (pattern.size() > longest_pattern) return false;
  std::string lowered(pattern);
  std::ranges::transform(lowered, lowered.begin(), lower_case);
  return matches_glob(lowered, name);
}

void write_help(std::string_view container, resp::ReplyWriter& reply) {
  const std::vector<const Command*> subcommands = subcommands_of(*find_command(container));
  reply.array(1 + 2 * subcommands.size());
  reply.status(
      fmt::format("{} <subcommand> [<argument> ...], where the subcommand is one of:", in_capitals(container)));
  for (const Command* subcommand : subcommands) {
    reply.status(in_capitals(subcommand->name.substr(container.size() + 1)));
    reply.status(fmt::format("    {}.", subcommand->summary));
  }
}

}  // namespace sherd::sidecar
