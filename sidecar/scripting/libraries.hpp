// The libraries that a script may use, other than `redis`. Each opener sets its globals, and may leave values on the
// stack. None of their functions reaches outside the state, or runs for long without the meter's knowing.
#pragma once

#include "sidecar/scripting/meter.hpp"

namespace sherd::sidecar::scripting {

/// With `coroutine`.
void open_base(lua_State* lua);
void open_table(lua_State* lua);
void open_string(lua_State* lua);
void open_math(lua_State* lua, uint64_t seed);
void open_bit(lua_State* lua);
void open_json(lua_State* lua);
void open_msgpack(lua_State* lua);
void open_struct(lua_State* lua);

/// Replaces the functions that match patterns, in the string library on top of the stack.
void replace_patterns(lua_State* lua);

/// As lua_load, for source text only.
int load_source(lua_State* lua, std::string_view source, const char* name);

/// Sets fields of the table on top of the stack.
inline void set_functions(lua_State* lua, std::initializer_list<luaL_Reg> functions) {
  for (const luaL_Reg& function : functions) {
    lua_pushcfunction(lua, function.func);
    lua_setfield(lua, -2, function.name);
  }
}

/// Replaces a C function in the table on top of the stack by `guard`, which finds the original as its upvalue.
inline void guard_function(lua_State* lua, const char* name, lua_CFunction guard) {
  lua_getfield(lua, -1, name);
  lua_pushcclosure(lua, guard, 1);
  lua_setfield(lua, -2, name);
}

/// Runs the original in the guard's own frame, so that its errors name the script's line. It must have no upvalues.
inline int run_guarded(lua_State* lua) { return lua_tocfunction(lua, lua_upvalueindex(1))(lua); }

}  // namespace sherd::sidecar::scripting
