// `cmsgpack`: MessagePack, with the functions and the choices of encoding that scripts know from Redis.
#include <bit>
#include <cmath>
#include <limits>

#include "sidecar/scripting/libraries.hpp"

namespace sherd::sidecar::scripting {
namespace {

/// A table below this depth is packed as nil, which also ends a cycle.
constexpr int packed_depth = 16;
constexpr int unpacked_depth = 1000;

/// The first bytes of values. Where there are several widths, each tag after the one named doubles it.
enum Tag : uint8_t {
  short_map = 0x80,
  short_array = 0x90,
  short_string = 0xa0,
  nil = 0xc0,
  no = 0xc2,
  yes = 0xc3,
  float32 = 0xca,
  float64 = 0xcb,
  unsigned8 = 0xcc,
  signed8 = 0xd0,
  string8 = 0xd9,
  array16 = 0xdc,
  map16 = 0xde,
  short_negative = 0xe0,
};

class Packer {
 public:
  explicit Packer(lua_State* lua) : lua_(lua), text_(lua) {}

  /// Packs the value on top of the stack, and pops it.
  void pack(int depth) {
    const int type = lua_type(lua_, -1);
    if (type == LUA_TSTRING) {
      string(text_at(lua_, -1));
    } else if (type == LUA_TNUMBER) {
      number(lua_tonumber(lua_, -1));
    } else if (type == LUA_TBOOLEAN) {
      text_.append_byte(lua_toboolean(lua_, -1) != 0 ? yes : no);
    } else if (type == LUA_TTABLE && depth < packed_depth) {
      table(depth + 1);
    } else {
      text_.append_byte(nil);
    }
    lua_pop(lua_, 1);
  }

  void push() const { text_.push(); }

 private:
  void tagged(unsigned tag, uint64_t bits, unsigned bytes) {
    text_.append_byte(tag);
    while (bytes-- > 0) text_.append_byte(bits >> (8 * bytes));
  }

  /// In the narrowest width, from `bytes` up, that holds `significant` bits.
  void narrowest(unsigned tag, unsigned bytes, uint64_t bits, uint64_t significant) {
    for (; 8 * bytes < significant; bytes *= 2) ++tag;
    tagged(tag, bits, bytes);
  }

  void number(double value) {
    const int64_t whole = truncated(value);
    const auto bits = static_cast<uint64_t>(whole);
    if (static_cast<double>(whole) == value) {
      if (whole >= -32 && whole < 128) return text_.append_byte(bits);
      return whole > 0 ? narrowest(unsigned8, 1, bits, std::bit_width(bits))
                       : narrowest(signed8, 1, bits, std::bit_width(~bits) + 1);
    }
    const bool in_range = std::isinf(value) || std::abs(value) <= std::numeric_limits<float>::max();
    if (in_range && static_cast<float>(value) == value) {
      return tagged(float32, std::bit_cast<uint32_t>(static_cast<float>(value)), 4);
    }
    tagged(float64, std::bit_cast<uint64_t>(value), 8);
  }

  void string(std::string_view text) {
    text.size() < 32 ? text_.append_byte(short_string + text.size())
                     : narrowest(string8, 1, text.size(), std::bit_width(text.size()));
    text_.append(text);
  }

  /// It is an array if its keys are 1 to n.
  void table(int depth) {
    luaL_checkstack(lua_, 4, "in cmsgpack.pack");
    size_t count = 0;
    double highest = 0;
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0; lua_pop(lua_, 1), ++count) {
      const double key = lua_type(lua_, -2) == LUA_TNUMBER ? lua_tonumber(lua_, -2) : 0;
      highest = key >= 1 && key == std::floor(key) ? std::max(highest, key) : HUGE_VAL;
    }
    // The walk passes over empty slots unseen.
    Meter::of(lua_).check(lua_);
    const bool is_array = highest == static_cast<double>(count);
    count < 16 ? text_.append_byte((is_array ? short_array : short_map) + count)
               : narrowest(is_array ? array16 : map16, 2, count, std::bit_width(count));
    if (is_array) {
      for (size_t index = 1; index <= count; ++index) {
        lua_rawgeti(lua_, -1, static_cast<int>(index));
        pack(depth);
      }
      return;
    }
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0;) {
      lua_pushvalue(lua_, -2);
      pack(depth);
      pack(depth);
    }
  }

  lua_State* lua_;
  Meter::Text text_;
};

class Unpacker {
 public:
  Unpacker(lua_State* lua, std::string_view input) : lua_(lua), meter_(Meter::of(lua)), rest_(input) {}

  size_t bytes_left() const { return rest_.size(); }

  void push_value(int depth) {
    if (depth > unpacked_depth) luaL_error(lua_, "Input is nested too deeply.");
    luaL_checkstack(lua_, 3, "too many return values at once; use unpack_one or unpack_limit instead.");
    meter_.spend(lua_, 8);
    const auto tag = static_cast<unsigned>(take_number(1));
    const auto among = [&](unsigned first, unsigned count) { return tag >= first && tag < first + count; };
    if (tag < short_map || tag >= short_negative) return lua_pushinteger(lua_, static_cast<int8_t>(tag));
    if (among(short_map, 16)) return push_map(tag - short_map, depth);
    if (among(short_array, 16)) return push_array(tag - short_array, depth);
    if (among(short_string, 32)) return push_text(lua_, take(tag - short_string));
    if (among(map16, 2)) return push_map(take_number(2U << (tag - map16)), depth);
    if (among(array16, 2)) return push_array(take_number(2U << (tag - array16)), depth);
    if (among(string8, 3)) return push_text(lua_, take(take_number(1U << (tag - string8))));
    if (among(unsigned8, 4)) return lua_pushnumber(lua_, static_cast<double>(take_number(1U << (tag - unsigned8))));
    if (among(signed8, 4)) return lua_pushnumber(lua_, static_cast<double>(take_signed(1U << (tag - signed8))));
    if (tag == float32) return lua_pushnumber(lua_, std::bit_cast<float>(static_cast<uint32_t>(take_number(4))));
    if (tag == float64) return lua_pushnumber(lua_, std::bit_cast<double>(take_number(8)));
    if (tag == no || tag == yes) return lua_pushboolean(lua_, tag == yes ? 1 : 0);
    if (tag == nil) return lua_pushnil(lua_);
    luaL_error(lua_, "Bad data format in input.");
  }

 private:
  std::string_view take(size_t bytes) {
    if (bytes > rest_.size()) luaL_error(lua_, "Missing bytes in input.");
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }

  uint64_t take_number(unsigned bytes) {
    uint64_t number = 0;
    for (const uint8_t byte : bytes_of(take(bytes))) number = number << 8U | byte;
    return number;
  }

  int64_t take_signed(unsigned bytes) {
    const unsigned unused = 64 - 8 * bytes;
    return static_cast<int64_t>(take_number(bytes) << unused) >> unused;
  }

  void push_array(uint64_t count, int depth) {
    lua_newtable(lua_);
    for (uint64_t index = 1; index <= count; ++index) {
      push_value(depth + 1);
      lua_rawseti(lua_, -2, static_cast<int>(index));
    }
  }

  void push_map(uint64_t count, int depth) {
    lua_newtable(lua_);
    for (; count != 0; --count) {
      push_value(depth + 1);
      push_value(depth + 1);
      lua_rawset(lua_, -3);
    }
  }

  lua_State* lua_;
  Meter& meter_;
  std::string_view rest_;
};

int pack(lua_State* lua) {
  const int count = lua_gettop(lua);
  luaL_argcheck(lua, count != 0, 0, "MessagePack pack needs input.");
  Packer packer(lua);
  for (int index = 1; index <= count; ++index) {
    lua_pushvalue(lua, index);
    packer.pack(0);
  }
  packer.push();
  return 1;
}

/// Unless both `most` and `offset` are zero, which asks for everything, the first result is the next offset or -1.
int unpack_some(lua_State* lua, int most, int offset) {
  const std::string_view input = text_argument(lua, 1);
  const auto size = static_cast<int>(input.size());
  if (most < 0 || offset < 0)
    luaL_error(lua, "Invalid request to unpack with offset of %d and limit of %d.", offset, most);
  if (offset > size) luaL_error(lua, "Start offset %d greater than input length %d.", offset, size);
  const bool everything = most == 0 && offset == 0;
  lua_settop(lua, 1);
  lua_pushnil(lua);
  Unpacker unpacker(lua, input.substr(static_cast<size_t>(offset)));
  int count = 0;
  for (; unpacker.bytes_left() != 0 && (everything || count < most); ++count) unpacker.push_value(0);
  if (everything) return count;
  lua_pushinteger(lua, unpacker.bytes_left() == 0 ? -1 : size - static_cast<int>(unpacker.bytes_left()));
  lua_replace(lua, 2);
  return count + 1;
}

int unpack(lua_State* lua) { return unpack_some(lua, 0, 0); }

int unpack_one(lua_State* lua) { return unpack_some(lua, 1, luaL_optint(lua, 2, 0)); }

int unpack_limit(lua_State* lua) {
  const int most = luaL_checkint(lua, 2);
  return unpack_some(lua, most, luaL_optint(lua, 3, 0));
}

}  // namespace

void open_msgpack(lua_State* lua) {
  lua_newtable(lua);
  set_functions(lua, {{"pack", pack}, {"unpack", unpack}, {"unpack_one", unpack_one}, {"unpack_limit", unpack_limit}});
  lua_setglobal(lua, "cmsgpack");
}

}  // namespace sherd::sidecar::scripting
