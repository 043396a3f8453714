#include "sidecar/commands/families.hpp"

namespace sherd::sidecar {
namespace {

void dbsize(KeyspaceCall& call) { call.reply.count(call.keys.all().size()); }

void del(KeyspaceCall& call) {
  size_t erased = 0;
  for (const std::string_view key : call.arguments.subspan(1)) erased += call.keys.erase(key) ? 1 : 0;
  call.reply.count(erased);
}

void exists(KeyspaceCall& call) {
  size_t found = 0;
  for (const std::string_view key : call.arguments.subspan(1)) found += call.keys.find(key) != nullptr ? 1 : 0;
  call.reply.count(found);
}

using enum Command::Flag;

constexpr auto rows = std::to_array<Command>({
    {"dbsize", 1, readonly | fast | all_keys, no_keys, dbsize, "Count all keys"},
    {"del", -2, write, only_keys, del, "Remove keys"},
    {"exists", -2, readonly | fast, only_keys, exists, "Count the given keys that are present"},
});

}  // namespace

Family key_commands() { return {"generic", rows}; }

}  // namespace sherd::sidecar
