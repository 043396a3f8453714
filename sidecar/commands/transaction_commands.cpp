// The leader's side of transactions. The client's node has the other, in dialogue/transaction.hpp.
#include "sidecar/command_list.hpp"
#include "sidecar/commands/families.hpp"
#include "sidecar/state/memberships.hpp"

namespace sherd::sidecar {
namespace {

void watch(KeyspaceCall& call) {
  Memberships watches(call.keys.draft, records::watches);
  for (const std::string_view key : call.arguments.subspan(1)) {
    // A key that has expired goes now, and not as a change to what is watched.
    call.keys.find(key);
    watches.join(call.occasion.caller(), watch_group(call.keys.database, key));
  }
  call.reply.ok();
}

/// Ends the caller's watches too.
bool watched_keys_are_untouched(const KeyspaceCall& call) {
  Memberships watches(call.keys.draft, records::watches);
  const Caller caller = call.occasion.caller();
  const std::vector<std::string> groups = watches.groups_of(caller);
  const bool untouched = std::ranges::all_of(groups, [&](const std::string& group) {
    const KeyName name = key_watched_by(group).value();
    call.keys.in(name.database).find(name.key);
    return watches.holds(group, caller);
  });
  watches.leave_all(caller);
  // With none, they were dropped with the session under which they were made.
  return untouched && !groups.empty();
}

struct Survey {
  size_t commands = 0;
  /// Why none of them may run.
  std::string obstacle;
};

Survey survey(const KeyspaceCall& call, ByteView list) {
  Survey found;
  if (!list.empty() && !is_command_list(list)) return {.obstacle = "ERR the transaction is malformed"};
  for (CommandCursor cursor(list); !cursor.done(); ++found.commands) {
    const Command* command = resolve_command(cursor.next(), found.obstacle, Sender::node);
    if (command == nullptr) break;
    if (command->handlers.on_leader == nullptr || command->has(Command::no_multi) ||
        (command->logged() && call.occasion.session == SessionNumber())) {
      return {.obstacle = "ERR the leader disagrees about a command; run one version of Sherd on every node"};
    }
    if (command->has(Command::deny_oom) && call.out_of_memory()) return {.obstacle = std::string(memory_error)};
  }
  return found;
}

void execute(KeyspaceCall& call) {
  const ByteView list = bytes_of(call.arguments[1]);
  const Survey found = survey(call, list);
  if (!found.obstacle.empty()) return call.reply.error("EXECABORT Transaction discarded because of: " + found.obstacle);
  if (call.occasion.origin.holder != 0 && !watched_keys_are_untouched(call)) return call.reply.null_array();
  call.reply.array(found.commands);
  // One call serves them all, so that SELECT carries over. Once begun, the transaction is not stopped by the cap.
  KeyspaceCall inner = call.inner({}, call.reply);
  const Facilities& facilities = call.occasion.facilities;
  const UnixTime longest = 2 * facilities.settings.script_time / 1ms;
  const UnixTime began = facilities.clock();
  for (CommandCursor cursor(list); !cursor.done() && !call.exhausted();) {
    inner.arguments = cursor.next();
    find_command(inner.arguments)->handlers.on_leader(inner);
    if (cursor.done() || facilities.clock() - began <= longest) continue;
    call.occasion.refusal = "EXECABORT Transaction discarded because it ran for over " + std::to_string(longest) +
                            " ms, which is twice resp.script_time";
  }
}

void repeat_reply(KeyspaceCall& call) { call.reply.raw(call.arguments[1]); }

using enum Command::Flag;

constexpr unsigned spoken = dialogue | no_script | fast;
constexpr auto rows = std::to_array<Command>({
    {"discard", 1, spoken, no_keys, {}, "Give up the transaction"},
    {"exec", 1, dialogue | no_script, no_keys, {}, "Run the transaction"},
    {"multi", 1, spoken, no_keys, {}, "Start a transaction"},
    {"unwatch", 1, spoken, no_keys, {}, "Forget the watched keys"},
    {"watch", -2, spoken | may_replicate | no_multi, only_keys, watch, "Make the next transaction depend on keys"},

    {"@exec", 2, internal | may_replicate | no_multi, no_keys, execute},
    {"@exec_ro", 2, internal | no_multi, no_keys, execute},
    {"@reply", 2, internal, no_keys, repeat_reply},
});

}  // namespace

Family transaction_commands() { return {"transactions", rows}; }

}  // namespace sherd::sidecar
