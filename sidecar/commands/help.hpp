// The HELP of any container, made from the table's rows.
#pragma once

#include "sidecar/commands/table.hpp"

namespace sherd::sidecar {

std::vector<const Command*> subcommands_of(const Command& parent);

void write_help(std::string_view container, resp::ReplyWriter& reply);

template <typename Call>
void give_help(Call& call) {
  write_help(call.arguments[0], call.reply);
}

inline constexpr Command::Handlers help{give_help<KeyspaceCall>, give_help<LocalCall>};
inline constexpr std::string_view help_summary = "List the subcommands";

}  // namespace sherd::sidecar
