// What the commands that describe Sherd share, and the HELP of any container, which is made from the table's rows.
#pragma once

#include "sidecar/commands/table.hpp"

namespace sherd::sidecar {

std::vector<const Command*> subcommands_of(const Command& parent);

/// Whether a pattern in any letter case matches the lower-case name of a command or a setting.
bool matches_name(std::string_view pattern, std::string_view name);

void write_help(std::string_view container, resp::ReplyWriter& reply);

template <typename Call>
void give_help(Call& call) {
  write_help(call.arguments[0], call.reply);
}

inline constexpr Command::Handlers help{give_help<KeyspaceCall>, give_help<LocalCall>};
inline constexpr std::string_view help_summary = "List the subcommands";

}  // namespace sherd::sidecar
