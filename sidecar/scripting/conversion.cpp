#include "sidecar/scripting/conversion.hpp"

#include <charconv>

namespace sherd::sidecar::scripting {
namespace {

constexpr int most_depth = 1000;
constexpr size_t value_nanoseconds = 8;
constexpr size_t format_bytes = 3;

template <typename Number>
Number number_in(std::string_view text) {
  Number number{};
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::string_view take_line(std::string_view& encoded, size_t size) {
  const std::string_view line = encoded.substr(0, size);
  SHERD_ASSERT(line.size() + 2 <= encoded.size());
  encoded.remove_prefix(line.size() + 2);
  return line;
}

/// Replaces the value on top of the stack by a table that holds it.
void wrap(lua_State* lua, const char* field) {
  lua_createtable(lua, 0, 1);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, field);
}

void push_elements(lua_State* lua, std::string_view& encoded, int count) {
  lua_createtable(lua, count, 0);
  for (int index = 1; index <= count; ++index) {
    push_reply(lua, encoded);
    lua_rawseti(lua, -2, index);
  }
}

void push_members(lua_State* lua, std::string_view& encoded, int count, bool have_values) {
  lua_newtable(lua);
  for (; count != 0; --count) {
    push_reply(lua, encoded);
    have_values ? push_reply(lua, encoded) : lua_pushboolean(lua, 1);
    lua_rawset(lua, -3);
  }
  wrap(lua, have_values ? "map" : "set");
}

void push_verbatim(lua_State* lua, std::string_view text) {
  push_wrapped(lua, "format", text.substr(0, format_bytes));
  push_text(lua, text.substr(format_bytes + 1));
  lua_setfield(lua, -2, "string");
  wrap(lua, "verbatim_string");
}

class ValueWriter {
 public:
  ValueWriter(lua_State* lua, resp::ReplyWriter& reply, resp::Version spoken)
      : lua_(lua), meter_(Meter::of(lua)), reply_(reply), spoken_(spoken) {}

  void write(int depth) {
    const int below = lua_gettop(lua_) - 1;
    const int type = lua_type(lua_, -1);
    if (depth > most_depth || lua_checkstack(lua_, 8) == 0) {
      reply_.error("ERR reached lua stack limit");
    } else if (type == LUA_TSTRING) {
      meter_.spend(lua_, text().size() / 32);
      reply_.bulk(text());
    } else if (type == LUA_TNUMBER) {
      reply_.integer(truncated(lua_tonumber(lua_, -1)));
    } else if (type == LUA_TBOOLEAN) {
      boolean(lua_toboolean(lua_, -1) != 0);
    } else if (type == LUA_TTABLE) {
      table(depth + 1);
    } else {
      reply_.null();
    }
    lua_settop(lua_, below);
    if (reply_.overflowed()) meter_.stop(lua_, Meter::Excess::memory);
    meter_.spend(lua_, value_nanoseconds);
  }

 private:
  bool is_resp3() const { return reply_.version() == resp::Version::resp3; }
  std::string_view text() const { return text_at(lua_, -1); }
  std::string_view line() const { return excerpt(text(), SIZE_MAX); }

  void boolean(bool value) {
    if (spoken_ == resp::Version::resp2) return value ? reply_.integer(1) : reply_.null();
    is_resp3() ? reply_.raw(value ? "#t\r\n" : "#f\r\n") : reply_.integer(value ? 1 : 0);
  }

  void table(int depth) {
    if (push_field(lua_, "err", LUA_TSTRING)) return reply_.error(line());
    if (push_field(lua_, "ok", LUA_TSTRING)) return reply_.status(line());
    if (push_field(lua_, "double", LUA_TNUMBER)) return reply_.real(lua_tonumber(lua_, -1));
    if (push_field(lua_, "big_number", LUA_TSTRING)) return big_number();
    if (verbatim()) return;
    if (push_field(lua_, "map", LUA_TTABLE)) return members(depth, true);
    if (push_field(lua_, "set", LUA_TTABLE)) return members(depth, false);
    int count = 0;
    for (; lua_rawgeti(lua_, -1, count + 1), !lua_isnil(lua_, -1); lua_pop(lua_, 1)) ++count;
    lua_pop(lua_, 1);
    reply_.array(static_cast<size_t>(count));
    for (int index = 1; index <= count; ++index) {
      lua_rawgeti(lua_, -1, index);
      write(depth);
    }
  }

  void members(int depth, bool have_values) {
    size_t count = 0;
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0; lua_pop(lua_, 1)) ++count;
    // The walk passes over empty slots unseen.
    meter_.check(lua_);
    have_values ? reply_.map(count) : reply_.set(count);
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0;) {
      lua_pushvalue(lua_, -2);
      write(depth);
      have_values ? write(depth) : lua_pop(lua_, 1);
    }
  }

  void big_number() {
    std::string digits(text());
    std::ranges::replace_if(digits, [](char letter) { return letter == '\r' || letter == '\n'; }, ' ');
    is_resp3() ? reply_.raw("(" + digits + "\r\n") : reply_.bulk(digits);
  }

  bool verbatim() {
    const int top = lua_gettop(lua_);
    if (push_field(lua_, "verbatim_string", LUA_TTABLE) && push_field(lua_, "format", LUA_TSTRING)) {
      std::string format(line().substr(0, format_bytes));
      format.resize(format_bytes, ' ');
      lua_pop(lua_, 1);
      if (push_field(lua_, "string", LUA_TSTRING)) {
        if (!is_resp3()) return reply_.bulk(text()), true;
        reply_.raw("=" + std::to_string(format_bytes + 1 + text().size()) + "\r\n" + format + ":");
        reply_.raw(text());
        reply_.raw("\r\n");
        return true;
      }
    }
    lua_settop(lua_, top);
    return false;
  }

  lua_State* lua_;
  Meter& meter_;
  resp::ReplyWriter& reply_;
  resp::Version spoken_;
};

}  // namespace

void push_wrapped(lua_State* lua, const char* field, std::string_view text) {
  push_text(lua, text);
  wrap(lua, field);
}

bool push_field(lua_State* lua, const char* field, int type) {
  lua_pushstring(lua, field);
  lua_rawget(lua, -2);
  if (lua_type(lua, -1) == type) return true;
  lua_pop(lua, 1);
  return false;
}

void push_reply(lua_State* lua, std::string_view& encoded) {
  luaL_checkstack(lua, 4, "in a command's reply");
  Meter::of(lua).spend(lua, value_nanoseconds);
  const std::string_view header = take_line(encoded, encoded.find('\r'));
  const std::string_view line = header.substr(1);
  switch (header[0]) {
    case '+':
      return push_wrapped(lua, "ok", line);
    case '-':
      return push_wrapped(lua, "err", line);
    case ':':
      return lua_pushnumber(lua, static_cast<double>(number_in<int64_t>(line)));
    case '_':
      return lua_pushnil(lua);
    case '#':
      return lua_pushboolean(lua, line == "t" ? 1 : 0);
    case ',':
      return lua_pushnumber(lua, number_in<double>(line)), wrap(lua, "double");
    case '=':
      return push_verbatim(lua, take_line(encoded, number_in<size_t>(line)));
    case '%':
      return push_members(lua, encoded, number_in<int>(line), true);
    case '~':
      return push_members(lua, encoded, number_in<int>(line), false);
    default:
      SHERD_ASSERT(header[0] == '$' || header[0] == '*');
  }
  if (line == "-1") return lua_pushboolean(lua, 0);
  if (header[0] == '$') return push_text(lua, take_line(encoded, number_in<size_t>(line)));
  push_elements(lua, encoded, number_in<int>(line));
}

void write_value(lua_State* lua, resp::ReplyWriter& reply, resp::Version spoken) {
  ValueWriter(lua, reply, spoken).write(0);
}

}  // namespace sherd::sidecar::scripting
