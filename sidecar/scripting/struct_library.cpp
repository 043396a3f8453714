// `struct`: pack, unpack and size, with the format letters that Redis documents.
#include <bit>

#include "sidecar/scripting/libraries.hpp"

namespace sherd::sidecar::scripting {
namespace {

constexpr size_t widest_integer = 32;
constexpr size_t native_alignment = 8;

struct Field {
  enum class Kind : uint8_t { signed_integer, unsigned_integer, real, padding, characters, terminated };

  Kind kind = Kind::padding;
  /// Zero for characters or a terminated string, whose data decides it.
  size_t size = 0;
  size_t alignment = 1;
  bool big_endian = false;

  size_t padding_at(size_t offset) const { return (alignment - (offset & (alignment - 1))) & (alignment - 1); }
  /// Where the byte of that significance lies.
  size_t place_of(size_t byte) const { return big_endian ? size - 1 - byte : byte; }
};

/// Reads the first argument.
class Format {
 public:
  explicit Format(lua_State* lua) : lua_(lua), rest_(luaL_checkstring(lua, 1)) {}

  std::optional<Field> next() {
    using enum Field::Kind;
    while (!rest_.empty()) {
      Meter::of(lua_).spend(lua_, 4);
      const char letter = rest_[0];
      rest_.remove_prefix(1);
      const Field::Kind integer = letter == lower_case(letter) ? signed_integer : unsigned_integer;
      switch (letter) {
        case 'b':
        case 'B':
          return aligned(integer, 1);
        case 'h':
        case 'H':
          return aligned(integer, 2);
        case 'i':
        case 'I':
          return aligned(integer, take_width());
        case 'l':
        case 'L':
        case 'T':
          return aligned(integer, 8);
        case 'f':
          return aligned(real, 4);
        case 'd':
          return aligned(real, 8);
        case 'x':
          return Field{padding, 1};
        case 'c':
          return Field{characters, take_number(1)};
        case 's':
          return Field{terminated, 0};
        case '<':
        case '>':
          big_endian_ = letter == '>';
          break;
        case '!':
          take_alignment();
          break;
        case ' ':
          break;
        default:
          luaL_argerror(lua_, 1, lua_pushfstring(lua_, "invalid format option '%c'", letter));
      }
    }
    return std::nullopt;
  }

 private:
  Field aligned(Field::Kind kind, size_t size) const {
    return {kind, size, std::clamp<size_t>(size, 1, alignment_), big_endian_};
  }

  size_t take_number(size_t otherwise) {
    const size_t digits = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
    size_t number = 0;
    for (const char digit : rest_.substr(0, digits)) {
      number = 10 * number + static_cast<size_t>(digit - '0');
      if (number > INT_MAX) luaL_error(lua_, "integral size overflow");
    }
    rest_.remove_prefix(digits);
    return digits == 0 ? otherwise : number;
  }

  size_t take_width() {
    const size_t width = take_number(4);
    if (width > widest_integer) {
      luaL_error(lua_, "integral size %d is larger than limit of %d", static_cast<int>(width), int{widest_integer});
    }
    return width;
  }

  void take_alignment() {
    alignment_ = take_number(native_alignment);
    if (!std::has_single_bit(alignment_)) {
      luaL_error(lua_, "alignment %d is not a power of 2", static_cast<int>(alignment_));
    }
  }

  lua_State* lua_;
  std::string_view rest_;
  bool big_endian_ = std::endian::native == std::endian::big;
  size_t alignment_ = 1;
};

uint64_t bits_of(const Field& field, double number) {
  if (field.kind == Field::Kind::real) {
    return field.size == 4 ? std::bit_cast<uint32_t>(static_cast<float>(number)) : std::bit_cast<uint64_t>(number);
  }
  return number >= 0x1p63 && number < 0x1p64 ? static_cast<uint64_t>(number) : static_cast<uint64_t>(truncated(number));
}

double number_in(const Field& field, ByteView bytes) {
  const size_t width = std::min<size_t>(field.size, 8);
  uint64_t bits = 0;
  for (size_t byte = 0; byte < width; ++byte) bits |= uint64_t{bytes[field.place_of(byte)]} << (8 * byte);
  if (field.kind == Field::Kind::real) {
    return width == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
  }
  if (field.kind == Field::Kind::unsigned_integer || width == 0) return static_cast<double>(bits);
  const size_t unused = 64 - 8 * width;
  return static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
}

int pack(lua_State* lua) {
  Format format(lua);
  Meter::Text text(lua);
  int argument = 1;
  while (const std::optional<Field> field = format.next()) {
    std::ranges::fill(text.extend(field->padding_at(text.size())), 0);
    if (field->kind == Field::Kind::padding) {
      text.append_byte(0);
    } else if (field->kind == Field::Kind::characters || field->kind == Field::Kind::terminated) {
      const std::string_view string = text_argument(lua, ++argument);
      luaL_argcheck(lua, string.size() >= field->size, argument, "string too short");
      text.append(field->size == 0 ? string : string.substr(0, field->size));
      if (field->kind == Field::Kind::terminated) text.append_byte(0);
    } else {
      uint64_t bits = bits_of(*field, luaL_checknumber(lua, ++argument));
      const std::span<uint8_t> bytes = text.extend(field->size);
      for (size_t byte = 0; byte < bytes.size(); ++byte, bits >>= 8U) {
        bytes[field->place_of(byte)] = static_cast<uint8_t>(bits);
      }
    }
  }
  text.push();
  return 1;
}

/// The last result is the position after the data.
int unpack(lua_State* lua) {
  Format format(lua);
  const std::string_view data = text_argument(lua, 2);
  const lua_Integer position = luaL_optinteger(lua, 3, 1);
  luaL_argcheck(lua, position >= 1, 3, "offset must be 1 or greater");
  auto offset = static_cast<size_t>(position - 1);
  const auto take = [&](size_t size) {
    luaL_argcheck(lua, offset <= data.size() && size <= data.size() - offset, 2, "data string too short");
    offset += size;
    return data.substr(offset - size, size);
  };
  constexpr int arguments = 2;
  lua_settop(lua, arguments);
  while (const std::optional<Field> field = format.next()) {
    luaL_checkstack(lua, 2, "too many results");
    take(field->padding_at(offset));
    const std::string_view bytes = take(field->size);
    if (field->kind == Field::Kind::terminated) {
      const size_t end = data.find('\0', offset);
      if (end == std::string_view::npos) luaL_error(lua, "unfinished string in data");
      push_text(lua, take(end - offset));
      take(1);
    } else if (field->kind == Field::Kind::characters && field->size == 0) {
      if (lua_gettop(lua) == arguments || lua_isnumber(lua, -1) == 0) {
        luaL_error(lua, "format 'c0' needs a previous size");
      }
      push_text(lua, take(static_cast<size_t>(truncated(lua_tonumber(lua, -1)))));
      lua_remove(lua, -2);
    } else if (field->kind == Field::Kind::characters) {
      push_text(lua, bytes);
    } else if (field->kind != Field::Kind::padding) {
      lua_pushnumber(lua, number_in(*field, bytes_of(bytes)));
    }
  }
  lua_pushinteger(lua, static_cast<lua_Integer>(offset + 1));
  return lua_gettop(lua) - arguments;
}

int measure(lua_State* lua) {
  Format format(lua);
  size_t size = 0;
  while (const std::optional<Field> field = format.next()) {
    luaL_argcheck(lua, field->kind != Field::Kind::terminated, 1, "option 's' has no fixed size");
    luaL_argcheck(lua, field->kind != Field::Kind::characters || field->size != 0, 1, "option 'c0' has no fixed size");
    size += field->padding_at(size) + field->size;
  }
  lua_pushinteger(lua, static_cast<lua_Integer>(size));
  return 1;
}

}  // namespace

void open_struct(lua_State* lua) {
  lua_newtable(lua);
  set_functions(lua, {{"pack", pack}, {"unpack", unpack}, {"size", measure}});
  lua_setglobal(lua, "struct");
}

}  // namespace sherd::sidecar::scripting
