#include "sidecar/execution.hpp"

#include <fmt/core.h>

#include <array>

#include "sidecar/blocking.hpp"
#include "sidecar/command_list.hpp"

namespace sherd::sidecar {
namespace {

constexpr size_t usual_reply_bytes = 512;
/// A reply of this size is given whether or not there is room for it.
constexpr size_t short_reply_bytes = 512;

// What the batch held before, and the request's earlier commands, must fit in the same change.
static_assert(limits::effect_bytes + 4 * outcome_bytes < limits::change_bytes);

void prefetch(ByteView commands, const Database& database) {
  std::array<std::string_view, Database::prefetch_keys> keys;
  size_t count = 0;
  for (CommandCursor cursor(commands); count < keys.size() && !cursor.done();) keys[count++] = cursor.next_key();
  if (count > 1) database.prefetch(std::span(keys).first(count));
}

void run_timed(const Command& command, KeyspaceCall& call) {
  Facilities& facilities = call.occasion.facilities;
  const UnixTime began = facilities.clock();
  run_command(command, call);
  facilities.turn_time += std::max<UnixTime>(0, facilities.clock() - began) * 1ms;
}

/// Empty unless a command that gave so much must be refused.
std::string find_excess(size_t reply_bytes, size_t change_bytes, bool logged) {
  if (reply_bytes > limits::reply_bytes) {
    return fmt::format("ERR reply is too big: the limit is {} bytes; ask for less. Nothing was changed",
                       limits::reply_bytes);
  }
  if (change_bytes + (logged ? reply_bytes : 0) <= limits::effect_bytes) return {};
  return fmt::format("ERR command changes too much: the limit is {} bytes, with its reply. Nothing was changed",
                     limits::effect_bytes);
}

}  // namespace

Execution execute(const Request& request, Draft& draft, Occasion& occasion) {
  Buffer replies;
  replies.reserve(usual_reply_bytes);
  const auto refuse = [&](std::string_view error) { resp::ReplyWriter(replies, request.version).error(error); };
  const Keys keys{draft, request.origin.database, occasion.frozen ? INT64_MIN : occasion.now};
  const size_t first_weight = draft.weight();
  Execution execution;
  uint32_t executed = 0;
  size_t wanted_room = 0;
  std::string error;
  for (CommandCursor cursor(request.commands.view()); !cursor.done(); ++executed) {
    const size_t replies_before = replies.size();
    const Draft::Mark before = draft.mark();
    if (replies_before > outcome_bytes || before.weight() - first_weight > outcome_bytes) break;
    if (replies_before > request.reply_room) break;
    if (executed != 0 && occasion.facilities.turn_is_over()) break;
    occasion.script_time = {};
    if (executed % Database::prefetch_keys == 0)
      prefetch(request.commands.view().subspan(cursor.position()), keys.all());
    const Arguments arguments = cursor.next();
    const Command* command = resolve_command(arguments, error, Sender::node);
    if (command == nullptr) {
      refuse(error);
      continue;
    }
    if (!command->uses_keyspace() || (command->logged() && !request.logged())) {
      refuse("ERR the leader disagrees about this command; run one version of Sherd on every node");
      continue;
    }

    size_t room = request.reply_room;
    if (request.logged() && !command->logged()) room = std::min(room, logged_read_bytes);
    resp::ReplyWriter reply(replies, request.version, std::max(room, replies_before + short_reply_bytes));
    KeyspaceCall call{arguments, reply, keys, occasion, before.weight() + limits::effect_bytes};
    command->may_be_slow() ? run_timed(*command, call) : run_command(*command, call);

    const size_t reply_bytes = reply.size() - replies_before;
    const size_t change_bytes = draft.weight() - before.weight();
    if (call.deferred || reply.overflowed() || reply_bytes + change_bytes > limits::reply_bytes ||
        !occasion.refusal.empty()) [[unlikely]] {
      error = std::exchange(occasion.refusal, {});
      if (error.empty()) error = find_excess(reply_bytes, change_bytes, command->logged());
      if (call.deferred || reply.overflowed() || !error.empty()) {
        draft.roll_back_to(before);
        replies.resize(replies_before);
        if (call.deferred && executed == 0 && !request.logged()) return execution;
        if (call.deferred) break;
        // With some to spare, or a reply that keeps growing would never fit.
        if (error.empty()) wanted_room = std::min(limits::reply_bytes, reply_bytes + reply_bytes / 16);
        if (error.empty()) break;
        refuse(error);
      }
    }
    if (command->has(Command::blocking) && is_null_reply(text_of(replies.view().subspan(replies_before)))) {
      std::ranges::move(awaited_by(*command, arguments, keys.database), std::back_inserter(execution.awaited));
    }
  }
  execution.answer = {
      request.client, request.sequence, {executed, Bytes(std::move(replies))}, static_cast<uint32_t>(wanted_room)};
  return execution;
}

}  // namespace sherd::sidecar
