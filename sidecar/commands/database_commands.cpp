// The commands of Redis's server group that the leader answers.
#include "sidecar/commands/families.hpp"
#include "sidecar/commands/operands.hpp"

namespace sherd::sidecar {
namespace {

void dbsize(KeyspaceCall& call) { call.reply.count(call.keys.all().size()); }

/// Either way the keys are gone at once, and their memory is freed bit by bit.
void check_flush_mode(Arguments words) {
  if (words.size() > 2) refuse(syntax_error);
  if (words.size() == 2) is_second_of(words[1], "sync", "async");
}

void flushdb(KeyspaceCall& call) {
  check_flush_mode(call.arguments);
  call.keys.draft.empty(call.keys.database);
  call.reply.ok();
}

void flushall(KeyspaceCall& call) {
  check_flush_mode(call.arguments);
  for (DatabaseId database = 0; database < limits::databases; ++database) call.keys.draft.empty(database);
  call.reply.ok();
}

void time(KeyspaceCall& call) {
  call.reply.array(2);
  call.reply.bulk(std::to_string(call.now() / 1000));
  call.reply.bulk(std::to_string(call.now() % 1000 * 1000));
}

using enum Command::Flag;

constexpr auto rows = std::to_array<Command>({
    {"dbsize", 1, readonly | fast | all_keys, no_keys, dbsize, "Count this database's keys"},
    {"flushall", -1, write | all_keys, no_keys, flushall, "Remove every database's keys"},
    {"flushdb", -1, write | all_keys, no_keys, flushdb, "Remove this database's keys"},
    {"time", 1, fast, no_keys, time, "Read the clock by which keys expire"},
});

}  // namespace

Family database_commands() { return {"server", refusing<rows>}; }

}  // namespace sherd::sidecar
