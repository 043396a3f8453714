// Sessions of clients that may resend through another node. In records::once, a session is a list under its id, which
// expires. Label 0 holds the floor, and each other label the reply to that sequence.
#include "protocol/resp/integer.hpp"
#include "sidecar/commands/families.hpp"

namespace sherd::sidecar {
namespace {

constexpr UnixTime lifetime = 10min / 1ms;
/// A session's end is put off only once it is this much too early, which spares most writes an operation.
constexpr UnixTime lifetime_slack = 10s / 1ms;
constexpr uint64_t floor_label = 0;
constexpr size_t most_remembered = 64 * 1024;
/// A client must be able to delete when the keyspace is full, so this much is remembered even then.
constexpr size_t short_reply_bytes = 1 * KiB;

void open(KeyspaceCall& call) {
  const Keys sessions = call.keys.in(records::once);
  if (call.occasion.origin.rights.read_only) return call.reply.error("NOPERM this user has no permissions to write");
  if (call.out_of_memory() && sessions.all().size() >= limits::connections) return call.reply.error(memory_error);
  // Whoever knows the id can read the replies.
  const std::string id = to_hex(bytes_of(Word(call.dice().draw()))) + to_hex(bytes_of(Word(call.dice().draw())));
  sessions.put_element(id, Type::list, {Word(floor_label), Word(uint64_t{1})});
  sessions.set_expiry(*sessions.find(id), call.now() + lifetime + lifetime_slack);
  call.reply.bulk(id);
}

void close(KeyspaceCall& call) {
  call.keys.in(records::once).erase(call.arguments[1]);
  call.reply.ok();
}

void raise_floor(const Keys& sessions, const Item& session, uint64_t floor) {
  const Collection& replies = session.collection();
  if (floor <= Word::number_in(replies.at(0).value)) return;
  sessions.put_element(session.key(), Type::list, {Word(floor_label), Word(floor)});
  while (replies.size() > 1 && replies.at(1).label() < floor) sessions.erase_element(session.key(), replies.at(1).name);
}

/// A pipelined write may be refused for want of a quorum and the next one not. If that ran, the first could only be
/// resent out of order, and a client that had lost both replies would never know.
bool overtakes(const Collection& replies, uint64_t sequence, uint64_t floor) {
  return sequence > std::max(floor, Word::number_in(replies.at(0).value)) && !replies.find(Word(sequence - 1));
}

void run_inner(KeyspaceCall& call) {
  std::string error;
  const Command* command = resolve_command(call.arguments, error);
  if (command == nullptr) return call.reply.error(error);
  if (!command->uses_keyspace() || command->has(Command::blocking) || command->has(Command::dialogue) ||
      command->has(Command::recalls) || command->name.starts_with("once.")) {
    return call.reply.error("ERR '" + std::string(command->name) + "' cannot run within ONCE.RUN");
  }
  error = find_denial(call.occasion.origin.rights, *command, call.arguments);
  error.empty() ? run_command(*command, call) : call.reply.error(error);
}

Buffer run_to_remember(const KeyspaceCall& call) {
  Draft& draft = call.keys.draft;
  const Draft::Mark before = draft.mark();
  const size_t most_bytes = call.out_of_memory() ? draft.keyspace().capped_bytes() : SIZE_MAX;
  Buffer reply;
  resp::ReplyWriter writer(reply, call.reply.version(), limits::value_bytes + KiB);
  KeyspaceCall inner = call.inner(call.arguments.subspan(4), writer);
  run_inner(inner);
  const bool no_room = reply.size() > short_reply_bytes &&
                       draft.keyspace().capped_bytes() + reply.size() - short_reply_bytes > most_bytes;
  if (!writer.overflowed() && !no_room) return reply;
  draft.roll_back_to(before);
  Buffer refusal;
  resp::ReplyWriter(refusal, call.reply.version())
      .error(no_room ? std::string(memory_error)
                     : "ERR reply is too big to remember: the limit is " + std::to_string(limits::value_bytes) +
                           " bytes. Nothing was changed");
  return refusal;
}

void run(KeyspaceCall& call) {
  const int64_t sequence = resp::parse_integer(call.arguments[2]).value_or(0);
  const int64_t floor = resp::parse_integer(call.arguments[3]).value_or(-1);
  if (sequence < 1 || floor < 0 || floor > sequence) {
    return call.reply.error("ERR the sequence must be positive, and the floor no higher");
  }
  const Keys sessions = call.keys.in(records::once);
  const Item* session = sessions.find(call.arguments[1]);
  if (session == nullptr) return call.reply.error("NOSESSION the session has ended; this attempt was not applied");
  const Word label(static_cast<uint64_t>(sequence));
  if (const std::optional<Element> remembered = session->collection().find(label)) {
    return call.reply.raw(remembered->value);
  }
  if (static_cast<uint64_t>(sequence) < Word::number_in(session->collection().at(0).value)) {
    return call.reply.error("NOSESSION the sequence is below the session's floor; this attempt was not applied");
  }
  if (overtakes(session->collection(), static_cast<uint64_t>(sequence), static_cast<uint64_t>(floor))) {
    return call.reply.error("EARLY the sequence before this one has not run; this attempt was not applied");
  }

  raise_floor(sessions, *session, static_cast<uint64_t>(floor));
  if (session->collection().size() > most_remembered) {
    return call.reply.error("NOSESSION the session remembers " + std::to_string(most_remembered) +
                            " replies, which is the limit; this attempt was not applied");
  }
  const Buffer reply = run_to_remember(call);
  sessions.put_element(session->key(), Type::list, {label, text_of(reply.view())});
  if (session->expires_at() < call.now() + lifetime)
    sessions.set_expiry(*session, call.now() + lifetime + lifetime_slack);
  call.reply.raw(text_of(reply.view()));
}

using enum Command::Flag;

constexpr unsigned flags = may_replicate | no_script | no_multi;
constexpr auto rows = std::to_array<Command>({
    {"once.close", 2, flags, no_keys, close, "End a session"},
    {"once.open", 1, flags | checks_rights, no_keys, open, "Start a session in which resent writes count once"},
    {"once.run", -5, flags | checks_rights, no_keys, run, "Run a command unless it has run"},
});

}  // namespace

Family once_commands() { return {"module", rows}; }

}  // namespace sherd::sidecar
