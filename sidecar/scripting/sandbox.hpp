// Compiles and runs scripts. Each run has a Lua state of its own, which ends with it, so nothing that one script does
// to its globals, libraries or metatables can reach another. That is cheap because a library is opened on first use.
//
// The time taken is added to the occasion's, and the limit applies to the sum: see Occasion::script_time.
#pragma once

#include "sidecar/commands/call.hpp"
#include "sidecar/scripting/script.hpp"

namespace sherd::sidecar::scripting {

/// Nothing, and it has replied, if the body is no script.
std::optional<Script> compile(KeyspaceCall& call, std::string_view body);

struct Invocation {
  std::string_view digest;
  const Script& script;
  Arguments keys;
  Arguments arguments;
  bool may_write = false;
  bool lacks_memory = false;
};

/// Replies. A script that passes a limit leaves no edit; one that fails by itself keeps those it has made.
void run(KeyspaceCall& call, const Invocation& invocation);

}  // namespace sherd::sidecar::scripting
