#include "sidecar/execution.hpp"

#include <array>

#include "sidecar/command_list.hpp"
#include "sidecar/commands/table.hpp"

namespace sherd::sidecar {
namespace {

constexpr size_t usual_reply_bytes = 512;

void run(const Command& command, KeyspaceCall& call, bool logged, size_t max_memory) {
  if (!command.uses_keyspace() || (command.has(Command::write) && !logged)) {
    return call.reply.error("ERR the leader disagrees about this command; run one version of Sherd on every node");
  }
  if (command.has(Command::deny_oom) && max_memory != 0 && call.draft.keyspace().memory_bytes() > max_memory) {
    return call.reply.error("OOM command not allowed when used memory > 'maxmemory'.");
  }
  std::get<KeyspaceHandler>(command.handler)(call);
}

void prefetch(ByteView commands, const Keyspace& keyspace) {
  std::array<std::string_view, Keyspace::prefetch_keys> keys;
  size_t count = 0;
  for (CommandCursor cursor(commands); count < keys.size() && !cursor.done();) keys[count++] = cursor.next_key();
  if (count > 1) keyspace.prefetch(std::span(keys).first(count));
}

}  // namespace

Answer execute(const Request& request, Draft& draft, size_t max_memory) {
  Buffer replies;
  replies.reserve(usual_reply_bytes);
  resp::ReplyWriter reply(replies, request.version);
  const size_t change_start = draft.change().size();
  uint32_t executed = 0;
  size_t wanted_room = 0;
  std::string error;
  for (CommandCursor cursor(request.commands.view()); !cursor.done(); ++executed) {
    const size_t replies_before = replies.size();
    const size_t change_before = draft.change().size();
    if (replies_before > outcome_bytes || change_before - change_start > outcome_bytes) break;
    if (replies_before > request.reply_room) break;
    if (executed % Keyspace::prefetch_keys == 0) {
      prefetch(request.commands.view().subspan(cursor.position()), draft.keyspace());
    }
    const Arguments arguments = cursor.next();
    const Command* command = resolve_command(arguments, error);
    if (command == nullptr) {
      reply.error(error);
      continue;
    }
    const bool writes = command->has(Command::write);
    size_t room = request.reply_room;
    if (request.logged() && !writes) room = std::min(room, logged_read_bytes);
    KeyspaceCall call{arguments, reply, draft, room - std::min(room, replies_before)};
    run(*command, call, request.logged(), max_memory);
    wanted_room = call.wanted_room;
    SHERD_ASSERT((writes && wanted_room == 0) || draft.change().size() == change_before);
    if (wanted_room != 0) break;
  }
  return {request.client, request.sequence, {executed, Bytes(std::move(replies))}, static_cast<uint32_t>(wanted_room)};
}

}  // namespace sherd::sidecar
