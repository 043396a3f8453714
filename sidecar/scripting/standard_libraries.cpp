// Lua's own libraries and LuaBitOp, less what reaches outside the state, and with guards on what could outrun the meter
// or corrupt memory.
#include <cstdlib>

#include "sidecar/scripting/libraries.hpp"

extern "C" {
#include <lua-bitop.h>
}

namespace sherd::sidecar::scripting {
namespace {

void open(lua_State* lua, lua_CFunction opener) {
  lua_pushcfunction(lua, opener);
  lua_call(lua, 0, 1);
}

int finish_protected_call(lua_State* lua, bool succeeded) {
  luaL_checkstack(lua, 1, "too many results");
  lua_pushboolean(lua, succeeded ? 1 : 0);
  lua_insert(lua, 1);
  return lua_gettop(lua);
}

/// As in Redis, the error of a command is given as its text.
int protected_call(lua_State* lua) {
  luaL_checkany(lua, 1);
  const bool succeeded = lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0) == 0;
  if (!succeeded && lua_istable(lua, 1)) {
    lua_getfield(lua, 1, "err");
    lua_remove(lua, lua_isstring(lua, 2) != 0 ? 1 : 2);
  }
  return finish_protected_call(lua, succeeded);
}

/// Lua's own runs the handler where the error was raised. If that is the meter's hook, no hook runs meanwhile.
int handled_call(lua_State* lua) {
  luaL_checkany(lua, 2);
  lua_settop(lua, 2);
  lua_insert(lua, 1);
  const bool succeeded = lua_pcall(lua, 0, LUA_MULTRET, 0) == 0;
  if (succeeded) {
    lua_remove(lua, 1);
  } else if (lua_pcall(lua, 1, 1, 0) != 0) {
    lua_pushliteral(lua, "error in error handling");
    lua_replace(lua, 1);
  }
  return finish_protected_call(lua, succeeded);
}

int finish_load(lua_State* lua, std::string_view source, const char* name) {
  if (load_source(lua, source, name) == 0) {
    lua_getfield(lua, LUA_GLOBALSINDEX, "_G");
    lua_setfenv(lua, -2);
    return 1;
  }
  lua_pushnil(lua);
  lua_insert(lua, -2);
  return 2;
}

int load_string(lua_State* lua) {
  const std::string_view source = text_argument(lua, 1);
  return finish_load(lua, source, luaL_optstring(lua, 2, source.data()));
}

int load_pieces(lua_State* lua) {
  const char* name = luaL_optstring(lua, 2, "=(load)");
  luaL_checktype(lua, 1, LUA_TFUNCTION);
  Meter::Text source(lua);
  while (true) {
    lua_pushvalue(lua, 1);
    lua_call(lua, 0, 1);
    if (lua_isstring(lua, -1) == 0 && !lua_isnil(lua, -1)) luaL_error(lua, "reader function must return a string");
    if (text_at(lua, -1).empty()) break;
    source.append(text_at(lua, -1));
    lua_pop(lua, 1);
  }
  source.push();
  return finish_load(lua, text_at(lua, -1), name);
}

/// Lua 5.1's overflows when it counts a wide range.
int guard_unpack(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  const int64_t first = luaL_optint(lua, 2, 1);
  const int64_t last = luaL_optint(lua, 3, static_cast<int>(lua_objlen(lua, 1)));
  if (first > last) return 0;
  if (last - first >= LUAI_MAXCSTACK || last == INT_MAX) luaL_error(lua, "too many results to unpack");
  return run_guarded(lua);
}

/// The collector's pace is not the script's to set.
int guard_collection(lua_State* lua) {
  const std::string_view option = luaL_optstring(lua, 1, "collect");
  if (option == "stop" || option == "setpause" || option == "setstepmul") {
    lua_pushinteger(lua, 0);
    return 1;
  }
  const int results = run_guarded(lua);
  Meter::of(lua).check(lua);
  return results;
}

/// Lua makes room for a coroutine's arguments before the coroutine can catch errors, and ends the process if that
/// fails.
void make_room(lua_State* lua, lua_State* coroutine, int arguments) {
  Meter& meter = Meter::of(lua);
  if (coroutine != nullptr) {
    const Meter::Grace grace(meter);
    lua_checkstack(coroutine, arguments);
  }
  if (meter.excess() != Meter::Excess::none) meter.stop(lua, meter.excess());
}

int guard_resume(lua_State* lua) {
  make_room(lua, lua_tothread(lua, 1), lua_gettop(lua) - 1);
  return run_guarded(lua);
}

/// Its upvalues are the coroutine, where the original looks for it, and the original.
int resume_wrapped(lua_State* lua) {
  make_room(lua, lua_tothread(lua, lua_upvalueindex(1)), lua_gettop(lua));
  return lua_tocfunction(lua, lua_upvalueindex(2))(lua);
}

int guard_wrap(lua_State* lua) {
  run_guarded(lua);
  lua_getupvalue(lua, -1, 1);
  lua_insert(lua, -2);
  lua_pushcclosure(lua, resume_wrapped, 2);
  return 1;
}

/// Of the library on top of the stack.
void guard_coroutines(lua_State* lua) {
  guard_function(lua, "resume", guard_resume);
  guard_function(lua, "wrap", guard_wrap);
  // Lua makes these messages where a coroutine cannot catch errors either. A string that exists takes no memory.
  for (const char* message : {"C stack overflow", "error in error handling"}) {
    lua_pushboolean(lua, 1);
    lua_setfield(lua, LUA_REGISTRYINDEX, message);
  }
}

/// A table with a few dozen entries can have a length of billions, and a position can be far below 1.
int guard_shift(lua_State* lua, bool has_position) {
  constexpr int64_t shift_nanoseconds = 4;
  luaL_checktype(lua, 1, LUA_TTABLE);
  const auto length = static_cast<int64_t>(lua_objlen(lua, 1));
  if (length >= INT_MAX) luaL_argerror(lua, 1, "table is too long");
  Meter& meter = Meter::of(lua);
  const int64_t shifted = has_position ? std::max<int64_t>(0, length - luaL_checkint(lua, 2)) : 0;
  // No table of so many elements fits the state, and shifting what is absent is many times slower.
  if (static_cast<size_t>(shifted) > static_cast<size_t>(lua_gc(lua, LUA_GCCOUNT, 0)) * KiB / 16 + MiB) {
    meter.stop(lua, Meter::Excess::time);
  }
  meter.spend_ahead(lua, static_cast<size_t>(shifted * shift_nanoseconds));
  return run_guarded(lua);
}

int guard_insert(lua_State* lua) { return guard_shift(lua, lua_gettop(lua) == 3); }

int guard_remove(lua_State* lua) { return guard_shift(lua, !lua_isnoneornil(lua, 2) && luaL_checkint(lua, 2) >= 1); }

int is_less(lua_State* lua) {
  lua_pushboolean(lua, lua_lessthan(lua, 1, 2));
  return 1;
}

/// The meter sees each comparison only if it is a call.
int guard_sort(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  if (lua_isnoneornil(lua, 2)) {
    lua_settop(lua, 1);
    lua_pushcfunction(lua, is_less);
  }
  return run_guarded(lua);
}

int repeat(lua_State* lua) {
  const std::string_view piece = text_argument(lua, 1);
  const auto count = static_cast<size_t>(std::clamp<int64_t>(truncated(luaL_checknumber(lua, 2)), 0, INT_MAX));
  Meter::Text text(lua);
  const std::span<uint8_t> whole = text.extend(piece.size() * count);
  if (!whole.empty()) std::ranges::copy(bytes_of(piece), whole.begin());
  for (size_t done = piece.size(); done < whole.size(); done *= 2) {
    std::ranges::copy(whole.first(std::min(done, whole.size() - done)), whole.subspan(done).begin());
  }
  text.push();
  return 1;
}

/// The state of nrand48, which gives the numbers that Redis does for a seed.
using Generator = std::array<unsigned short, 3>;

Generator& generator_of(lua_State* lua) { return *static_cast<Generator*>(lua_touserdata(lua, lua_upvalueindex(1))); }

int draw_random(lua_State* lua) {
  const double fraction = static_cast<double>(nrand48(generator_of(lua).data()) % INT32_MAX) / INT32_MAX;
  const int bounds = lua_gettop(lua);
  if (bounds > 2) luaL_error(lua, "wrong number of arguments");
  if (bounds == 0) {
    lua_pushnumber(lua, fraction);
    return 1;
  }
  const double least = bounds == 2 ? luaL_checkint(lua, 1) : 1;
  const double most = luaL_checkint(lua, bounds);
  luaL_argcheck(lua, least <= most, bounds, "interval is empty");
  lua_pushnumber(lua, least + static_cast<double>(truncated(fraction * (most - least + 1))));
  return 1;
}

int seed_random(lua_State* lua) {
  constexpr unsigned short as_srand48 = 0x330E;
  const auto seed = static_cast<uint32_t>(luaL_checkint(lua, 1));
  generator_of(lua) = {as_srand48, static_cast<unsigned short>(seed), static_cast<unsigned short>(seed >> 16U)};
  return 0;
}

/// LuaBitOp 1.0.2 writes outside its buffer if the width, taken modulo 2^32, is the least integer.
int guard_hex(lua_State* lua) {
  if (!lua_isnone(lua, 2)) {
    lua_pushinteger(lua, std::clamp<int64_t>(truncated(luaL_checknumber(lua, 2)), -8, 8));
    lua_replace(lua, 2);
  }
  return run_guarded(lua);
}

}  // namespace

int load_source(lua_State* lua, std::string_view source, const char* name) {
  if (source.starts_with(LUA_SIGNATURE[0])) {
    lua_pushliteral(lua, "bytecode cannot be loaded");
    return LUA_ERRSYNTAX;
  }
  // The parser does not keep its name from the collector.
  lua_pushstring(lua, name);
  // In pieces, since compiling some texts takes time that is quadratic in their length.
  const lua_Reader read_piece = [](lua_State* reader, void* unread, size_t* size) {
    Meter::of(reader).check(reader);
    auto& rest = *static_cast<std::string_view*>(unread);
    const std::string_view piece = rest.substr(0, KiB);
    rest.remove_prefix(*size = piece.size());
    return piece.data();
  };
  const int status = lua_load(lua, read_piece, &source, name);
  lua_remove(lua, -2);
  return status;
}

void open_base(lua_State* lua) {
  open(lua, luaopen_base);
  // Only newproxy could give a script a finalizer, and those run unmetered.
  for (const char* name : {"dofile", "getfenv", "loadfile", "newproxy", "print", "setfenv"}) {
    lua_pushnil(lua);
    lua_setfield(lua, -2, name);
  }
  set_functions(
      lua, {{"pcall", protected_call}, {"xpcall", handled_call}, {"loadstring", load_string}, {"load", load_pieces}});
  guard_function(lua, "unpack", guard_unpack);
  guard_function(lua, "collectgarbage", guard_collection);
  lua_getfield(lua, -1, "coroutine");
  guard_coroutines(lua);
}

void open_table(lua_State* lua) {
  open(lua, luaopen_table);
  guard_function(lua, "insert", guard_insert);
  guard_function(lua, "remove", guard_remove);
  guard_function(lua, "sort", guard_sort);
}

void open_string(lua_State* lua) {
  open(lua, luaopen_string);
  set_functions(lua, {{"rep", repeat}});
  replace_patterns(lua);
}

void open_math(lua_State* lua, uint64_t seed) {
  open(lua, luaopen_math);
  std::memcpy(lua_newuserdata(lua, sizeof(Generator)), &seed, sizeof(Generator));
  lua_pushvalue(lua, -1);
  lua_pushcclosure(lua, draw_random, 1);
  lua_setfield(lua, -3, "random");
  lua_pushcclosure(lua, seed_random, 1);
  lua_setfield(lua, -2, "randomseed");
}

void open_bit(lua_State* lua) {
  open(lua, luaopen_bit);
  guard_function(lua, "tohex", guard_hex);
}

}  // namespace sherd::sidecar::scripting
