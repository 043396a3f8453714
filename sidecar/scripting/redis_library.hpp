// `redis`, through which a script runs commands.
#pragma once

#include "sidecar/scripting/meter.hpp"

namespace sherd::sidecar::scripting {

/// What the commands of one run of a script share.
struct Run {
  /// The command that runs the script.
  KeyspaceCall& call;
  bool may_write = false;
  /// Commands that need memory are refused. Once a script has written they no longer are, since it must finish.
  bool lacks_memory = false;
  /// The script's own selection.
  DatabaseId database = call.keys.database;
  resp::Version version = resp::Version::resp2;
};

/// `run` must outlive the state.
void open_redis(lua_State* lua, Run& run);

}  // namespace sherd::sidecar::scripting
