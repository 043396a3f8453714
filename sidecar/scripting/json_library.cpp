// Lua CJSON, which neither calls the meter nor takes its buffers from the state. So a value is measured before it is
// encoded, since a few tables that share each other can stand for terabytes, and decoding is ended through its input.
#include "sidecar/scripting/libraries.hpp"

extern "C" {
#include <lua-cjson.h>
}

namespace sherd::sidecar::scripting {
namespace {

/// The library's default, which a script may only lower.
constexpr int most_depth = 1000;
constexpr size_t number_nanoseconds = 200;
constexpr size_t longest_number = 24;

/// Stops the state unless the text of a value would fit its time and memory.
class Survey {
 public:
  explicit Survey(lua_State* lua, bool fills_any_gap)
      : lua_(lua), meter_(Meter::of(lua)), fills_any_gap_(fills_any_gap) {}

  /// Of the value on top of the stack.
  void take() {
    value(-1, 0);
    meter_.spend_ahead(lua_, nanoseconds_);
  }

 private:
  void value(int index, int depth) {
    const int type = lua_type(lua_, index);
    if (type == LUA_TTABLE) return table(depth + 1);
    if (type == LUA_TNUMBER) return add(longest_number, number_nanoseconds);
    if (type != LUA_TSTRING) return add(sizeof("false,"), 1);
    const std::string_view text = text_at(lua_, index);
    const auto needs_escape = [](uint8_t letter) {
      return letter < ' ' || letter == '"' || letter == '/' || letter == '\\' || letter == 127;
    };
    const auto escapes = static_cast<size_t>(std::ranges::count_if(bytes_of(text), needs_escape));
    add(text.size() + 5 * escapes + 3, 1 + 2 * text.size());
    meter_.spend(lua_, text.size() / 8);
  }

  void table(int depth) {
    if (depth > most_depth || lua_checkstack(lua_, 3) == 0) {
      luaL_error(lua_, "Cannot serialise, excessive nesting (%d)", depth);
    }
    double highest = 0;
    size_t entries = 0;
    size_t numbered = 0;
    bool ascending = true;
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0; lua_pop(lua_, 1), ++entries) {
      const bool is_numbered = lua_type(lua_, -2) == LUA_TNUMBER;
      const double number = is_numbered ? lua_tonumber(lua_, -2) : 0;
      highest = std::max(highest, number);
      numbered += is_numbered ? 1 : 0;
      ascending &= number == static_cast<double>(entries + 1);
      if (lua_type(lua_, -2) == LUA_TSTRING) value(-2, depth);
      value(-1, depth);
    }
    // It may be written as an object, whose keys are spelled out.
    if (!ascending) add(numbered * longest_number, numbered * number_nanoseconds);
    // An array's gaps are filled with null. By default it is refused unless it is at least half full, or very short.
    const double most_filled = fills_any_gap_ ? INT_MAX : static_cast<double>(2 * entries + 10);
    const size_t gaps = std::max(static_cast<size_t>(std::min(highest, most_filled)), entries) - entries;
    add(2 + gaps * sizeof("null"), 1 + 8 * gaps);
    // The walk passes over empty slots unseen.
    meter_.check(lua_);
  }

  void add(size_t bytes, size_t nanoseconds) {
    bytes_ += bytes;
    if (bytes_ > meter_.room_bytes()) meter_.stop(lua_, Meter::Excess::memory);
    nanoseconds_ += nanoseconds;
    meter_.spend(lua_, 1);
  }

  lua_State* lua_;
  Meter& meter_;
  bool fills_any_gap_;
  size_t bytes_ = 0;
  size_t nanoseconds_ = 0;
};

// A guard's upvalues are the settings, where the library's functions look for them; the function; and the function that
// gives the settings for sparse arrays.
int run_original(lua_State* lua) { return lua_tocfunction(lua, lua_upvalueindex(2))(lua); }

bool fills_any_gap(lua_State* lua) {
  lua_pushvalue(lua, lua_upvalueindex(3));
  lua_call(lua, 0, 3);
  const lua_Integer ratio = lua_tointeger(lua, -2);
  const lua_Integer always_allowed = lua_tointeger(lua, -1);
  lua_pop(lua, 3);
  return ratio == 0 || ratio > 2 || always_allowed > 10;
}

int encode(lua_State* lua) {
  if (lua_gettop(lua) == 1) Survey(lua, fills_any_gap(lua)).take();
  const Meter::Grace grace(Meter::of(lua));
  return run_original(lua);
}

int decode(lua_State* lua) {
  constexpr size_t byte_nanoseconds = 4;
  const std::string_view text = text_argument(lua, 1);
  Meter& meter = Meter::of(lua);
  meter.spend(lua, text.size() * byte_nanoseconds);
  // A stopped state runs nothing more, so nothing sees that one of its strings has changed.
  const Meter::Grace grace(meter, {const_cast<char*>(text.data()), text.size()});
  return run_original(lua);
}

/// The buffer is never kept, as it would be out of the meter's sight.
int keep_no_buffer(lua_State* lua) {
  lua_pushboolean(lua, 0);
  return 1;
}

void guard(lua_State* lua, const char* name, lua_CFunction function) {
  lua_getfield(lua, -1, name);
  SHERD_ASSERT(lua_getupvalue(lua, -1, 1) != nullptr);
  lua_insert(lua, -2);
  lua_getfield(lua, -3, "encode_sparse_array");
  lua_pushcclosure(lua, function, 3);
  lua_setfield(lua, -2, name);
}

int make_instance(lua_State* lua) {
  {
    // Its settings get their finalizer before they are filled in.
    const Meter::Grace grace(Meter::of(lua));
    luaopen_cjson(lua);
  }
  lua_getfield(lua, -1, "encode_keep_buffer");
  lua_pushboolean(lua, 0);
  lua_call(lua, 1, 0);
  guard(lua, "encode", encode);
  guard(lua, "decode", decode);
  set_functions(lua, {{"new", make_instance}, {"encode_keep_buffer", keep_no_buffer}});
  return 1;
}

}  // namespace

void open_json(lua_State* lua) {
  make_instance(lua);
  lua_setglobal(lua, "cjson");
}

}  // namespace sherd::sidecar::scripting
