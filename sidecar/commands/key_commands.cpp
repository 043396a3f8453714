#include "sidecar/commands/handlers.hpp"

namespace sherd::sidecar::key_commands {

void dbsize(KeyspaceCall& call) { call.reply.count(call.draft.keyspace().size()); }

void del(KeyspaceCall& call) {
  size_t erased = 0;
  for (const std::string_view key : call.arguments.subspan(1)) erased += call.draft.erase(key) ? 1 : 0;
  call.reply.count(erased);
}

void exists(KeyspaceCall& call) {
  size_t found = 0;
  for (const std::string_view key : call.arguments.subspan(1)) found += call.find(key) != nullptr ? 1 : 0;
  call.reply.count(found);
}

}  // namespace sherd::sidecar::key_commands
