#include "sidecar/scripting/sandbox.hpp"

#include <fmt/core.h>

#include "sidecar/scripting/conversion.hpp"
#include "sidecar/scripting/libraries.hpp"
#include "sidecar/scripting/redis_library.hpp"

namespace sherd::sidecar::scripting {
namespace {

constexpr size_t longest_error = 64 * KiB;

/// A state, with what is left of the occasion's time.
class Sandbox {
 public:
  explicit Sandbox(KeyspaceCall& call)
      : call_(call),
        settings_(call.occasion.facilities.settings),
        meter_(call.occasion.facilities.clock, settings_.script_time - call.occasion.script_time,
               settings_.script_memory) {}
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox() {
    const Duration spent = meter_.time_spent();
    call_.occasion.script_time += spent;
    call_.occasion.facilities.turn_time += spent;
  }

  /// Runs `work` where it may raise errors. False if it did.
  template <typename Work>
  bool attempt(Work work) {
    const lua_CFunction enter = [](lua_State* lua) {
      (*static_cast<Work*>(lua_touserdata(lua, 1)))(lua);
      return 0;
    };
    return lua_cpcall(meter_.state(), enter, &work) == 0 && excess() == Meter::Excess::none;
  }

  Meter::Excess excess() const { return meter_.excess(); }

  /// Why the attempt failed.
  std::string failure() const {
    if (excess() == Meter::Excess::time) {
      return fmt::format("ERR script ran too long: the limit is {} ms (resp.script_time). The script changed nothing",
                         settings_.script_time / 1ms);
    }
    if (excess() == Meter::Excess::memory) {
      return fmt::format(
          "ERR script needs too much memory: the limit is {} bytes (resp.script_memory). The script changed nothing",
          settings_.script_memory);
    }
    if (excess() == Meter::Excess::stack) return "ERR script's calls are nested too deeply. The script changed nothing";
    const bool has_text = lua_type(meter_.state(), -1) == LUA_TSTRING;
    return fmt::format("ERR {}", has_text ? excerpt(text_at(meter_.state(), -1), longest_error) : "script failed");
  }

 private:
  KeyspaceCall& call_;
  const SidecarSettings& settings_;
  Meter meter_;
};

// The state's own globals hold the libraries. A script sees them through an empty table, so that it cannot assign to
// any.

/// Pushes the global, without opening anything.
void push_global(lua_State* lua, const char* name) {
  lua_pushstring(lua, name);
  lua_rawget(lua, LUA_GLOBALSINDEX);
}

bool has_global(lua_State* lua, const char* name) {
  push_global(lua, name);
  const bool present = !lua_isnil(lua, -1);
  lua_pop(lua, 1);
  return present;
}

void open_library_of(lua_State* lua, std::string_view name, Run& run) {
  if (name == "redis") return open_redis(lua, run);
  if (name == "string") return open_string(lua);
  if (name == "table") return open_table(lua);
  if (name == "math") return open_math(lua, run.call.dice().draw());
  if (name == "bit") return open_bit(lua);
  if (name == "cjson") return open_json(lua);
  if (name == "cmsgpack") return open_msgpack(lua);
  if (name == "struct") return open_struct(lua);
  if (has_global(lua, "_VERSION")) return;
  push_global(lua, "_G");
  const int view = lua_gettop(lua);
  lua_pushvalue(lua, LUA_GLOBALSINDEX);
  lua_setglobal(lua, "_G");
  open_base(lua);
  lua_pushvalue(lua, view);
  lua_setglobal(lua, "_G");
}

int find_global(lua_State* lua) {
  const char* name = luaL_checkstring(lua, 2);
  lua_pushcfunction(lua, [](lua_State* state) {
    open_library_of(state, text_at(state, 1), *static_cast<Run*>(lua_touserdata(state, 2)));
    return 0;
  });
  lua_pushvalue(lua, 2);
  lua_pushvalue(lua, lua_upvalueindex(1));
  // If the stack runs out half way, the library may be left without its guards.
  if (lua_pcall(lua, 2, 0, 0) != 0) Meter::of(lua).stop(lua, Meter::Excess::stack);
  lua_pushvalue(lua, 2);
  lua_rawget(lua, LUA_GLOBALSINDEX);
  return lua_isnil(lua, -1) ? luaL_error(lua, "Script attempted to access nonexistent global variable '%s'", name) : 1;
}

int refuse_assignment(lua_State* lua) { return luaL_error(lua, "Attempt to modify a readonly table"); }

/// Until the string library is opened, and gives strings their real metatable.
int find_string_method(lua_State* lua) {
  lua_getglobal(lua, "string");
  lua_pushvalue(lua, 2);
  lua_gettable(lua, -2);
  return 1;
}

/// Pops a value, and pushes a metatable that has it as __index.
void make_metatable(lua_State* lua) {
  lua_createtable(lua, 0, 2);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, "__index");
}

void set_list(lua_State* lua, const char* name, Arguments words) {
  lua_createtable(lua, static_cast<int>(words.size()), 0);
  int index = 0;
  for (const std::string_view word : words) {
    push_text(lua, word);
    lua_rawseti(lua, -2, ++index);
  }
  lua_setglobal(lua, name);
}

/// Pushes the script's view of the globals.
void push_environment(lua_State* lua, const Invocation& invocation, Run& run) {
  set_list(lua, "KEYS", invocation.keys);
  set_list(lua, "ARGV", invocation.arguments);

  lua_pushlightuserdata(lua, &run);
  lua_pushcclosure(lua, find_global, 1);
  make_metatable(lua);
  lua_setmetatable(lua, LUA_GLOBALSINDEX);

  lua_pushliteral(lua, "");
  lua_pushcfunction(lua, find_string_method);
  make_metatable(lua);
  lua_setmetatable(lua, -2);
  lua_pop(lua, 1);

  lua_newtable(lua);
  lua_pushvalue(lua, LUA_GLOBALSINDEX);
  make_metatable(lua);
  set_functions(lua, {{"__newindex", refuse_assignment}});
  lua_pushboolean(lua, 0);
  lua_setfield(lua, -2, "__metatable");
  lua_setmetatable(lua, -2);
  lua_pushvalue(lua, -1);
  lua_setglobal(lua, "_G");
}

/// Turns whatever was raised into the text of a reply, while the place that raised it can still be seen. Its upvalue is
/// the script's digest.
int describe_error(lua_State* lua) {
  if (!lua_istable(lua, 1)) {
    const char* text = lua_isboolean(lua, 1) ? (lua_toboolean(lua, 1) != 0 ? "true" : "false") : lua_tostring(lua, 1);
    lua_pushfstring(lua, "ERR %s", text != nullptr ? text : luaL_typename(lua, 1));
  } else if (!push_field(lua, "err", LUA_TSTRING)) {
    lua_pushliteral(lua, "ERR unknown error");
  }
  push_text(lua, excerpt(text_at(lua, -1), longest_error));
  lua_Debug place{};
  for (int level = 1; level <= 3 && lua_getstack(lua, level, &place) != 0; ++level) {
    lua_getinfo(lua, "Sl", &place);
    if (std::string_view(place.what) == "C") continue;
    lua_pushfstring(lua, "%s script: %s, on %s:%d.", lua_tostring(lua, -1), lua_tostring(lua, lua_upvalueindex(1)),
                    place.source, place.currentline);
    break;
  }
  return 1;
}

void run_within(lua_State* lua, const Invocation& invocation, Run& run, resp::ReplyWriter& reply) {
  push_text(lua, invocation.digest);
  lua_pushcclosure(lua, describe_error, 1);
  const int handler = lua_gettop(lua);
  const std::string& bytecode = invocation.script.bytecode;
  if (luaL_loadbuffer(lua, bytecode.data(), bytecode.size(), "") != 0) lua_error(lua);
  push_environment(lua, invocation, run);
  lua_setfenv(lua, -2);
  const int status = lua_pcall(lua, 0, 1, handler);
  Meter::of(lua).check(lua);
  if (status == 0) return write_value(lua, reply, run.version);
  if (status != LUA_ERRRUN) lua_error(lua);
  reply.error(excerpt(text_at(lua, -1), 2 * longest_error));
  if (reply.overflowed()) Meter::of(lua).stop(lua, Meter::Excess::memory);
}

/// Clients resend a command that gets one of these errors, so a script, which has run, must not be able to give one.
void pass_on(std::string_view encoded, resp::ReplyWriter& reply) {
  for (const std::string_view code : {"-NOQUORUM", "-UNCERTAIN", "-NOSESSION", "-EARLY"}) {
    if (!encoded.starts_with(code) || (encoded[code.size()] != ' ' && encoded[code.size()] != '\r')) continue;
    reply.raw("-ERR ");
    return reply.raw(encoded.substr(1));
  }
  reply.raw(encoded);
}

void compile_within(lua_State* lua, std::string_view source, std::string& bytecode) {
  if (load_source(lua, source, "@user_script") != 0) {
    lua_pushfstring(lua, "Error compiling script (new function): %s", lua_tostring(lua, -1));
    lua_error(lua);
  }
  const lua_Writer append = [](lua_State*, const void* bytes, size_t size, void* text) noexcept {
    static_cast<std::string*>(text)->append(static_cast<const char*>(bytes), size);
    return 0;
  };
  lua_dump(lua, append, &bytecode);
}

}  // namespace

std::optional<Script> compile(KeyspaceCall& call, std::string_view body) {
  Script script;
  std::string error = read_declaration(body, script);
  if (error.empty()) {
    Sandbox sandbox(call);
    if (sandbox.attempt([&](lua_State* lua) { compile_within(lua, body, script.bytecode); })) return script;
    error = sandbox.failure();
  }
  call.reply.error(error);
  return std::nullopt;
}

void run(KeyspaceCall& call, const Invocation& invocation) {
  const Draft::Mark before = call.keys.draft.mark();
  // A script may be stopped half way through its reply.
  Buffer encoded;
  resp::ReplyWriter reply(encoded, call.reply.version(), call.occasion.facilities.settings.script_memory);
  Run run{call, invocation.may_write, invocation.lacks_memory};
  Sandbox sandbox(call);
  if (sandbox.attempt([&](lua_State* lua) { run_within(lua, invocation, run, reply); })) {
    return pass_on(text_of(encoded.view()), call.reply);
  }
  if (sandbox.excess() == Meter::Excess::effects) return call.reply.null();
  if (sandbox.excess() != Meter::Excess::none) call.keys.draft.roll_back_to(before);
  call.reply.error(sandbox.failure());
}

}  // namespace sherd::sidecar::scripting
