#include "sidecar/execution.hpp"

#include "sidecar/command_list.hpp"
#include "sidecar/commands/table.hpp"

namespace sherd::sidecar {
namespace {

constexpr size_t usual_reply_bytes = 512;

void run(const Command& command, KeyspaceCall call, bool logged, size_t max_memory) {
  if (!command.uses_keyspace() || (command.has(Command::write) && !logged)) {
    return call.reply.error("ERR the leader disagrees about this command; run one version of Sherd on every node");
  }
  if (command.has(Command::deny_oom) && max_memory != 0 && call.draft.keyspace().memory_bytes() > max_memory) {
    return call.reply.error("OOM command not allowed when used memory > 'maxmemory'.");
  }
  std::get<KeyspaceHandler>(command.handler)(call);
}

}  // namespace

Outcome execute(const Request& request, Draft& draft, size_t max_memory) {
  Buffer replies;
  replies.reserve(usual_reply_bytes);
  resp::ReplyWriter reply(replies, request.version);
  const size_t change_start = draft.change().size();
  uint32_t executed = 0;
  std::string error;
  for (CommandCursor cursor(request.commands.view()); !cursor.done(); ++executed) {
    const size_t replies_before = replies.size();
    const size_t change_before = draft.change().size();
    if (replies_before > outcome_bytes || change_before - change_start > outcome_bytes) break;
    const Arguments arguments = cursor.next();
    const Command* command = resolve_command(arguments, error);
    if (command == nullptr) {
      reply.error(error);
      continue;
    }
    run(*command, {arguments, reply, draft}, request.logged(), max_memory);
    if (command->has(Command::write)) continue;
    SHERD_ASSERT(draft.change().size() == change_before);
    if (request.logged() && replies.size() > logged_read_bytes) {
      // A copy, so that the session does not keep the room that the discarded reply took.
      return {executed, Bytes::copy_of(replies.view().first(replies_before))};
    }
  }
  return {executed, Bytes(std::move(replies))};
}

}  // namespace sherd::sidecar
