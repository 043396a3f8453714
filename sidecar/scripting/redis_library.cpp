#include "sidecar/scripting/redis_library.hpp"

#include <charconv>

#include "base/log.hpp"
#include "sidecar/commands/table.hpp"
#include "sidecar/scripting/conversion.hpp"
#include "sidecar/scripting/libraries.hpp"
#include "sidecar/scripting/script.hpp"

namespace sherd::sidecar::scripting {
namespace {

constexpr size_t command_nanoseconds = 100;
constexpr size_t logged_bytes = 1 * KiB;
constexpr int highest_log_level = 3;
constexpr int replicate_all = 3;
constexpr int version_number = 0x07'00'0f;

Run& run_of(lua_State* lua) { return *static_cast<Run*>(lua_touserdata(lua, lua_upvalueindex(1))); }

int raise(lua_State* lua, std::string_view error) {
  push_wrapped(lua, "err", error);
  return lua_error(lua);
}

/// The function's arguments as a command's words. Returns an error, or empty.
std::string_view gather_words(lua_State* lua, std::vector<std::string_view>& words) {
  const int count = lua_gettop(lua);
  if (count == 0) return "ERR Please specify at least one argument for this redis lib call";
  without_exceptions([&] { words.reserve(static_cast<size_t>(count)); });
  size_t bytes = 0;
  for (int index = 1; index <= count; ++index) {
    if (lua_type(lua, index) == LUA_TNUMBER) {
      // Lua's own conversion keeps only 14 digits.
      std::array<char, 32> room{};
      const double number = lua_tonumber(lua, index);
      char* end = std::to_chars(room.begin(), room.end(), number, std::chars_format::general, 17).ptr;
      push_text(lua, {room.data(), end});
      lua_replace(lua, index);
    }
    if (lua_isstring(lua, index) == 0) return "ERR Lua redis lib command arguments must be strings or integers";
    words.push_back(text_at(lua, index));
    if (words.back().size() > limits::value_bytes)
      return "ERR string exceeds maximum allowed size (proto-max-bulk-len)";
    bytes += words.back().size();
  }
  // One long string may be given thousands of times.
  return bytes > limits::command_bytes ? "ERR the arguments of a command in a script exceed 128 MiB" : "";
}

const Command* find_known_command(Arguments words) {
  const Command* first = find_command(words[0]);
  return first == nullptr || first->has(Command::internal) || first->is_subcommand() ? nullptr : find_command(words);
}

/// Empty if the script may run the command now.
std::string_view find_refusal(const Run& run, const Command& command, Arguments words) {
  if (command.has(Command::no_script) || command.has(Command::dialogue) || command.has(Command::recalls) ||
      command.handlers.on_leader == nullptr) {
    return "ERR This Redis command is not allowed from script";
  }
  if (const std::string denial = find_denial(run.call.occasion.origin.rights, command, words); !denial.empty()) {
    return denial == key_denied_error
               ? "ERR The user executing the script can't access at least one of the keys mentioned in the command "
                 "arguments"
               : "ERR The user executing the script can't run this command or subcommand";
  }
  if (command.logged() && !run.may_write) return "ERR Write commands are not allowed from read-only scripts.";
  return command.has(Command::deny_oom) && run.lacks_memory ? memory_error : "";
}

void dispatch(Run& run, Arguments words, resp::ReplyWriter& reply) {
  std::string error;
  const Command* command = resolve_command(words, error);
  if (command == nullptr) {
    if (find_known_command(words) == nullptr) return reply.error("ERR Unknown Redis command called from script");
    return reply.error(error == long_key_error() ? error
                                                 : "ERR Wrong number of args calling Redis command from script");
  }
  if (const std::string_view refusal = find_refusal(run, *command, words); !refusal.empty())
    return reply.error(refusal);
  if (command->has(Command::write)) run.lacks_memory = false;
  KeyspaceCall inner = run.call.inner(words, reply);
  inner.keys.database = run.database;
  command->handlers.on_leader(inner);
  run.database = inner.keys.database;
}

/// Pushes the reply, and returns whether it is an error.
bool push_outcome(lua_State* lua) {
  Run& run = run_of(lua);
  Meter& meter = Meter::of(lua);
  std::vector<std::string_view> words;
  if (const std::string_view error = gather_words(lua, words); !error.empty()) {
    push_wrapped(lua, "err", error);
    return true;
  }
  Buffer encoded;
  resp::ReplyWriter reply(encoded, run.version, std::min(meter.room_bytes(), limits::reply_bytes));
  without_exceptions([&] { dispatch(run, words, reply); });
  if (run.call.exhausted()) meter.stop(lua, Meter::Excess::effects);
  if (reply.overflowed()) meter.stop(lua, Meter::Excess::memory);
  meter.spend(lua, command_nanoseconds);
  meter.check(lua);
  std::string_view rest = text_of(encoded.view());
  const bool failed = rest.starts_with('-');
  push_reply(lua, rest);
  return failed;
}

int call(lua_State* lua) { return push_outcome(lua) ? lua_error(lua) : 1; }

int protected_call(lua_State* lua) {
  push_outcome(lua);
  return 1;
}

int check_rights(lua_State* lua) {
  std::vector<std::string_view> words;
  if (const std::string_view error = gather_words(lua, words); !error.empty()) return raise(lua, error);
  const Command* command = without_exceptions([&] { return find_known_command(words); });
  if (command == nullptr) return raise(lua, "ERR Invalid command passed to redis.acl_check_cmd()");
  if (static_cast<int>(words.size()) < std::abs(command->arity)) {
    return raise(lua, "ERR Wrong number of args for redis.acl_check_cmd()");
  }
  const Rights& rights = run_of(lua).call.occasion.origin.rights;
  lua_pushboolean(lua, without_exceptions([&] { return find_denial(rights, *command, words).empty(); }) ? 1 : 0);
  return 1;
}

int choose_version(lua_State* lua) {
  if (lua_gettop(lua) != 1) return raise(lua, "ERR redis.setresp() requires one argument.");
  const int64_t version = truncated(lua_tonumber(lua, 1));
  if (version != 2 && version != 3) return raise(lua, "ERR RESP version must be 2 or 3.");
  run_of(lua).version = static_cast<resp::Version>(version);
  return 0;
}

bool push_complaint_unless_one_string(lua_State* lua) {
  if (lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING) return false;
  push_wrapped(lua, "err", "ERR wrong number or type of arguments");
  return true;
}

int status_reply(lua_State* lua) {
  if (!push_complaint_unless_one_string(lua)) push_wrapped(lua, "ok", text_at(lua, 1));
  return 1;
}

/// The first of several words is taken for the error's code.
int error_reply(lua_State* lua) {
  if (push_complaint_unless_one_string(lua)) return 1;
  std::string_view text = lua_tostring(lua, 1);
  if (text.starts_with('-')) text.remove_prefix(1);
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  lua_pushstring(lua, text.find(' ') == std::string_view::npos ? "ERR " : "");
  push_text(lua, text);
  lua_concat(lua, 2);
  push_wrapped(lua, "err", text_at(lua, -1));
  return 1;
}

int digest(lua_State* lua) {
  if (lua_gettop(lua) != 1) return raise(lua, "ERR wrong number of arguments");
  const std::string_view text = text_at(lua, 1);
  Meter::of(lua).spend(lua, text.size() / 4);
  push_text(lua, without_exceptions([&] { return digest_of(text); }));
  return 1;
}

/// At the level debug whatever the script asks for, so that a client can neither flood the log nor put data in it.
int write_log(lua_State* lua) {
  if (lua_gettop(lua) < 2) return raise(lua, "ERR redis.log() requires two arguments or more.");
  if (lua_isnumber(lua, 1) == 0) return raise(lua, "ERR First argument must be a number (log level).");
  const int64_t level = truncated(lua_tonumber(lua, 1));
  if (level < 0 || level > highest_log_level) return raise(lua, "ERR Invalid debug level.");
  std::array<char, logged_bytes> line{};
  size_t size = 0;
  for (int index = 2; index <= lua_gettop(lua) && size < line.size(); ++index) {
    line[size++] = ' ';
    for (const char letter : text_at(lua, index).substr(0, line.size() - size)) {
      line[size++] = letter >= ' ' && letter <= '~' ? letter : '?';
    }
  }
  without_exceptions([&] { log::debug("a script says:{}", std::string_view(line.data(), size)); });
  Meter::of(lua).check(lua);
  return 0;
}

/// Every write is replicated, whatever is asked for.
int choose_replication(lua_State* lua) {
  if (lua_gettop(lua) != 1) return raise(lua, "ERR redis.set_repl() requires two arguments.");
  const int64_t targets = truncated(lua_tonumber(lua, 1));
  if (targets >= 0 && targets <= replicate_all) return 0;
  return raise(lua, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
}

template <bool answer>
int say(lua_State* lua) {
  lua_pushboolean(lua, answer ? 1 : 0);
  return 1;
}

constexpr auto functions = std::to_array<luaL_Reg>({
    {"call", call},
    {"pcall", protected_call},
    {"acl_check_cmd", check_rights},
    {"setresp", choose_version},
    {"status_reply", status_reply},
    {"error_reply", error_reply},
    {"sha1hex", digest},
    {"log", write_log},
    {"set_repl", choose_replication},
    {"replicate_commands", say<true>},
    // Outside Redis's debugger these do nothing.
    {"breakpoint", say<false>},
    {"debug", [](lua_State*) { return 0; }},
});

constexpr auto constants = std::to_array<std::pair<const char*, int>>({
    {"LOG_DEBUG", 0},
    {"LOG_VERBOSE", 1},
    {"LOG_NOTICE", 2},
    {"LOG_WARNING", highest_log_level},
    {"REPL_NONE", 0},
    {"REPL_AOF", 1},
    {"REPL_SLAVE", 2},
    {"REPL_REPLICA", 2},
    {"REPL_ALL", replicate_all},
    {"REDIS_VERSION_NUM", version_number},
});

}  // namespace

void open_redis(lua_State* lua, Run& run) {
  lua_createtable(lua, 0, functions.size() + constants.size() + 1);
  for (const luaL_Reg& function : functions) {
    lua_pushlightuserdata(lua, &run);
    lua_pushcclosure(lua, function.func, 1);
    lua_setfield(lua, -2, function.name);
  }
  for (const auto& [name, value] : constants) {
    lua_pushinteger(lua, value);
    lua_setfield(lua, -2, name);
  }
  push_text(lua, redis_version);
  lua_setfield(lua, -2, "REDIS_VERSION");
  lua_setglobal(lua, "redis");
}

}  // namespace sherd::sidecar::scripting
