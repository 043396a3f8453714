// Replies as Lua values, and Lua values as replies, by Redis's rules. Neither direction runs any of a script's code.
#pragma once

#include "sidecar/scripting/meter.hpp"

namespace sherd::sidecar::scripting {

/// Pushes the reply at the front of `encoded`, which one of our own commands wrote, and takes it off.
void push_reply(lua_State* lua, std::string_view& encoded);

/// Pushes a table that holds `text` under `field`, as in {err = "..."}.
void push_wrapped(lua_State* lua, const char* field, std::string_view text);

/// Pushes a field of the table on top of the stack if it has that type, and otherwise nothing.
bool push_field(lua_State* lua, const char* field, int type);

/// Writes the value on top of the stack, and pops it. `spoken` is the version that the script has chosen. Stops the
/// state if the writer runs out of room.
void write_value(lua_State* lua, resp::ReplyWriter& reply, resp::Version spoken);

}  // namespace sherd::sidecar::scripting
