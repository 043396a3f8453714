// string.find, match, gmatch and gsub, as the manual of Lua 5.1 describes them. Lua's own cannot be interrupted, though
// a short pattern can backtrack for years, and recurse without a bound. These count each step.
#include <cctype>
#include <cstring>

#include "sidecar/scripting/libraries.hpp"

namespace sherd::sidecar::scripting {
namespace {

constexpr size_t no_match = std::string_view::npos;
constexpr size_t most_choices = 1000;

/// Whether `letter` is what "%" and `name` stand for.
bool is_in_class(uint8_t letter, uint8_t name) {
  const auto unless_capital = [&](int member) { return (member != 0) != (name <= 'Z'); };
  switch (lower_case(static_cast<char>(name))) {
    case 'a':
      return unless_capital(std::isalpha(letter));
    case 'c':
      return unless_capital(std::iscntrl(letter));
    case 'd':
      return unless_capital(std::isdigit(letter));
    case 'l':
      return unless_capital(std::islower(letter));
    case 'p':
      return unless_capital(std::ispunct(letter));
    case 's':
      return unless_capital(std::isspace(letter));
    case 'u':
      return unless_capital(std::isupper(letter));
    case 'w':
      return unless_capital(std::isalnum(letter));
    case 'x':
      return unless_capital(std::isxdigit(letter));
    case 'z':
      return unless_capital(letter == 0 ? 1 : 0);
    default:
      return letter == name;
  }
}

/// `set` is what lies between the brackets.
bool is_in_set(uint8_t letter, std::string_view set) {
  const bool wanted = !set.starts_with('^');
  ByteView rest = bytes_of(set.substr(wanted ? 0 : 1));
  while (!rest.empty()) {
    const bool is_class = rest[0] == '%' && rest.size() >= 2;
    const bool is_range = !is_class && rest.size() >= 3 && rest[1] == '-';
    if (is_class ? is_in_class(letter, rest[1]) : rest[0] <= letter && letter <= rest[is_range ? 2 : 0]) return wanted;
    rest = rest.subspan(is_class ? 2 : is_range ? 3 : 1);
  }
  return !wanted;
}

class Matcher {
 public:
  /// In Lua 5.1 a pattern ends at a zero byte.
  Matcher(lua_State* lua, std::string_view subject, std::string_view pattern)
      : lua_(lua), meter_(Meter::of(lua)), subject_(subject), pattern_(pattern.substr(0, pattern.find('\0'))) {}

  /// Takes a leading "^" off the pattern.
  bool take_anchor() {
    if (!pattern_.starts_with('^')) return false;
    pattern_.remove_prefix(1);
    return true;
  }

  bool matches_at(size_t start) {
    captured_ = 0;
    start_ = start;
    end_ = follow(start, pattern_, 0);
    return end_ != no_match;
  }

  bool search(size_t from, bool anchored) {
    for (size_t start = from; start <= (anchored ? from : subject_.size()); ++start) {
      if (matches_at(start)) return true;
    }
    return false;
  }

  size_t start() const { return start_; }
  size_t end() const { return end_; }
  std::string_view matched() const { return subject_.substr(start_, end_ - start_); }
  bool has_captures() const { return captured_ != 0; }

  /// Without captures, the whole match counts as the first.
  void push_capture(size_t index) const {
    if (index == 0 && captured_ == 0) return push_text(lua_, matched());
    if (index >= captured_) luaL_error(lua_, "invalid capture index");
    const Capture& capture = captures_[index];
    if (capture.is_position) return lua_pushinteger(lua_, static_cast<lua_Integer>(capture.start + 1));
    if (capture.end == no_match) luaL_error(lua_, "unfinished capture");
    push_text(lua_, subject_.substr(capture.start, capture.end - capture.start));
  }

  int push_captures() const {
    const size_t count = std::max<size_t>(captured_, 1);
    luaL_checkstack(lua_, static_cast<int>(count), "too many captures");
    for (size_t index = 0; index < count; ++index) push_capture(index);
    return static_cast<int>(count);
  }

 private:
  struct Capture {
    size_t start;
    /// no_match while it is open.
    size_t end;
    bool is_position;
  };

  /// Takes what stands for one character off the front of `rest`.
  std::string_view take_single(std::string_view& rest) const {
    size_t size = rest[0] == '%' ? 2 : 1;
    if (size > rest.size()) luaL_error(lua_, "malformed pattern (ends with '%%')");
    if (rest[0] == '[') {
      const size_t first = rest.starts_with("[^") ? 2 : 1;
      size = first;
      while (size < rest.size() && (size == first || rest[size] != ']')) size += rest[size] == '%' ? 2 : 1;
      if (++size > rest.size()) luaL_error(lua_, "malformed pattern (missing ']')");
    }
    const std::string_view single = rest.substr(0, size);
    rest.remove_prefix(size);
    return single;
  }

  bool admits(std::string_view single, char letter) const {
    meter_.spend(lua_, single.size());
    if (single.size() == 1) return single[0] == '.' || single[0] == letter;
    if (single[0] == '%') return is_in_class(static_cast<uint8_t>(letter), static_cast<uint8_t>(single[1]));
    return is_in_set(static_cast<uint8_t>(letter), single.substr(1, single.size() - 2));
  }

  bool admits_at(std::string_view single, size_t at) const {
    return at < subject_.size() && admits(single, subject_[at]);
  }

  // Each of these gives where the match of the part, or of all that is left of the pattern, ends.
  size_t follow(size_t at, std::string_view rest, size_t choices) {
    if (choices > most_choices) luaL_error(lua_, "pattern too complex");
    while (at != no_match) {
      meter_.spend(lua_, 1);
      if (rest.empty()) return at;
      if (rest == "$") return at == subject_.size() ? at : no_match;
      if (rest[0] == '(') return open_capture(at, rest.substr(1), choices + 1);
      if (rest[0] == ')') return close_capture(at, rest.substr(1), choices + 1);
      const char escaped = rest[0] == '%' && rest.size() > 1 ? rest[1] : '\0';
      if (escaped == 'b' || escaped == 'f' || (escaped >= '0' && escaped <= '9')) {
        rest.remove_prefix(2);
        at = escaped == 'b' ? balanced(at, rest) : escaped == 'f' ? frontier(at, rest) : repeated(at, escaped);
        continue;
      }
      const std::string_view single = take_single(rest);
      meter_.spend(lua_, single.size());
      const char how_many = rest.empty() ? '\0' : rest[0];
      if (how_many == '-') return shortest(at, single, rest.substr(1), choices + 1);
      if (how_many == '*' || how_many == '+' || how_many == '?') {
        return longest(at, single, how_many, rest.substr(1), choices + 1);
      }
      at = admits_at(single, at) ? at + 1 : no_match;
    }
    return no_match;
  }

  size_t longest(size_t at, std::string_view single, char how_many, std::string_view rest, size_t choices) {
    const size_t least = how_many == '+' ? 1 : 0;
    const size_t most = how_many == '?' ? 1 : SIZE_MAX;
    size_t count = 0;
    while (count < most && admits_at(single, at + count)) ++count;
    for (++count; count-- > least;) {
      if (const size_t end = follow(at + count, rest, choices); end != no_match) return end;
    }
    return no_match;
  }

  size_t shortest(size_t at, std::string_view single, std::string_view rest, size_t choices) {
    for (;; ++at) {
      const size_t end = follow(at, rest, choices);
      if (end != no_match || !admits_at(single, at)) return end;
    }
  }

  size_t open_capture(size_t at, std::string_view rest, size_t choices) {
    if (captured_ == captures_.size()) luaL_error(lua_, "too many captures");
    const bool is_position = rest.starts_with(')');
    captures_[captured_++] = {at, is_position ? at : no_match, is_position};
    const size_t end = follow(at, rest.substr(is_position ? 1 : 0), choices);
    if (end == no_match) --captured_;
    return end;
  }

  size_t close_capture(size_t at, std::string_view rest, size_t choices) {
    for (size_t index = captured_; index-- > 0;) {
      if (captures_[index].end != no_match) continue;
      captures_[index].end = at;
      const size_t end = follow(at, rest, choices);
      if (end == no_match) captures_[index].end = no_match;
      return end;
    }
    luaL_error(lua_, "invalid pattern capture");
    return no_match;
  }

  size_t balanced(size_t at, std::string_view& rest) const {
    if (rest.size() < 2) luaL_error(lua_, "unbalanced pattern");
    const char opener = rest[0];
    const char closer = rest[1];
    rest.remove_prefix(2);
    if (!subject_.substr(at).starts_with(opener)) return no_match;
    size_t depth = 1;
    for (++at; depth != 0 && at < subject_.size(); ++at) {
      meter_.spend(lua_, 1);
      depth = subject_[at] == closer ? depth - 1 : subject_[at] == opener ? depth + 1 : depth;
    }
    return depth == 0 ? at : no_match;
  }

  size_t frontier(size_t at, std::string_view& rest) const {
    if (!rest.starts_with('[')) luaL_error(lua_, "missing '[' after '%%f' in pattern");
    const std::string_view set = take_single(rest);
    const char before = at == 0 ? '\0' : subject_[at - 1];
    const char after = at == subject_.size() ? '\0' : subject_[at];
    return !admits(set, before) && admits(set, after) ? at : no_match;
  }

  size_t repeated(size_t at, char digit) const {
    const auto index = static_cast<size_t>(digit - '1');
    if (index >= captured_ || captures_[index].end == no_match) {
      luaL_error(lua_, "invalid capture index");
      return no_match;
    }
    const Capture& capture = captures_[index];
    const std::string_view text = subject_.substr(capture.start, capture.end - capture.start);
    meter_.spend(lua_, text.size() / 64);
    return !capture.is_position && subject_.substr(at).starts_with(text) ? at + text.size() : no_match;
  }

  lua_State* lua_;
  Meter& meter_;
  std::string_view subject_;
  std::string_view pattern_;
  size_t start_ = 0;
  size_t end_ = no_match;
  size_t captured_ = 0;
  std::array<Capture, LUA_MAXCAPTURES> captures_{};
};

/// Where a search starts, by the third argument.
size_t start_in(lua_State* lua, std::string_view subject) {
  const auto size = static_cast<lua_Integer>(subject.size());
  const lua_Integer given = std::max(luaL_optinteger(lua, 3, 1), -size - 1);
  return static_cast<size_t>(std::clamp<lua_Integer>(given < 0 ? size + given : given - 1, 0, size));
}

int push_span(lua_State* lua, size_t start, size_t end) {
  lua_pushinteger(lua, static_cast<lua_Integer>(start + 1));
  lua_pushinteger(lua, static_cast<lua_Integer>(end));
  return 2;
}

int push_nothing_found(lua_State* lua) {
  lua_pushnil(lua);
  return 1;
}

int find(lua_State* lua) {
  const std::string_view subject = text_argument(lua, 1);
  const std::string_view pattern = text_argument(lua, 2);
  const size_t from = start_in(lua, subject);
  if (lua_toboolean(lua, 4) != 0 || std::strpbrk(lua_tostring(lua, 2), "^$*+?.([%-") == nullptr) {
    // It takes linear time, which string_view::find does not.
    const std::string_view rest = subject.substr(from);
    const void* found = memmem(rest.data(), rest.size(), pattern.data(), pattern.size());
    if (found == nullptr) return push_nothing_found(lua);
    const auto start = static_cast<size_t>(static_cast<const char*>(found) - subject.data());
    return push_span(lua, start, start + pattern.size());
  }
  Matcher matcher(lua, subject, pattern);
  if (!matcher.search(from, matcher.take_anchor())) return push_nothing_found(lua);
  const int results = push_span(lua, matcher.start(), matcher.end());
  return results + (matcher.has_captures() ? matcher.push_captures() : 0);
}

int match(lua_State* lua) {
  const std::string_view subject = text_argument(lua, 1);
  Matcher matcher(lua, subject, text_argument(lua, 2));
  return matcher.search(start_in(lua, subject), matcher.take_anchor()) ? matcher.push_captures()
                                                                       : push_nothing_found(lua);
}

/// Its upvalues are the subject, the pattern, and where to go on.
int next_match(lua_State* lua) {
  Matcher matcher(lua, text_at(lua, lua_upvalueindex(1)), text_at(lua, lua_upvalueindex(2)));
  if (!matcher.search(static_cast<size_t>(lua_tointeger(lua, lua_upvalueindex(3))), false)) return 0;
  lua_pushinteger(lua, static_cast<lua_Integer>(std::max(matcher.end(), matcher.start() + 1)));
  lua_replace(lua, lua_upvalueindex(3));
  return matcher.push_captures();
}

int each_match(lua_State* lua) {
  text_argument(lua, 1);
  text_argument(lua, 2);
  lua_settop(lua, 2);
  lua_pushinteger(lua, 0);
  lua_pushcclosure(lua, next_match, 3);
  return 1;
}

constexpr int replacement_index = 3;

void append_expansion(lua_State* lua, const Matcher& matcher, Meter::Text& text) {
  std::string_view rest = text_at(lua, replacement_index);
  for (size_t escape = rest.find('%'); escape != std::string_view::npos; escape = rest.find('%')) {
    text.append(rest.substr(0, escape));
    const char letter = escape + 1 < rest.size() ? rest[escape + 1] : '\0';
    rest.remove_prefix(std::min(escape + 2, rest.size()));
    if (letter < '1' || letter > '9') {
      text.append(letter == '0' ? matcher.matched() : std::string_view(&letter, 1));
      continue;
    }
    matcher.push_capture(static_cast<size_t>(letter - '1'));
    text.append(text_at(lua, -1));
    lua_pop(lua, 1);
  }
  text.append(rest);
}

void append_replacement(lua_State* lua, const Matcher& matcher, Meter::Text& text) {
  if (lua_isstring(lua, replacement_index) != 0) return append_expansion(lua, matcher, text);
  if (lua_istable(lua, replacement_index)) {
    matcher.push_capture(0);
    lua_gettable(lua, replacement_index);
  } else {
    lua_pushvalue(lua, replacement_index);
    lua_call(lua, matcher.push_captures(), 1);
  }
  const bool keeps = lua_toboolean(lua, -1) == 0;
  if (!keeps && lua_isstring(lua, -1) == 0) luaL_error(lua, "invalid replacement value (a %s)", luaL_typename(lua, -1));
  text.append(keeps ? matcher.matched() : text_at(lua, -1));
  lua_pop(lua, 1);
}

int substitute(lua_State* lua) {
  const std::string_view subject = text_argument(lua, 1);
  Matcher matcher(lua, subject, text_argument(lua, 2));
  const int most = luaL_optint(lua, 4, INT_MAX);
  const bool usable = lua_isstring(lua, replacement_index) != 0 || lua_istable(lua, replacement_index) ||
                      lua_isfunction(lua, replacement_index);
  luaL_argcheck(lua, usable, replacement_index, "string/function/table expected");
  const bool anchored = matcher.take_anchor();
  Meter::Text text(lua);
  int count = 0;
  size_t copied = 0;
  for (size_t from = 0; count < (anchored ? std::min(most, 1) : most) && matcher.search(from, anchored); ++count) {
    text.append(subject.substr(copied, matcher.start() - copied));
    append_replacement(lua, matcher, text);
    copied = matcher.end();
    from = std::max(matcher.end(), matcher.start() + 1);
  }
  text.append(subject.substr(copied));
  text.push();
  lua_pushinteger(lua, count);
  return 2;
}

}  // namespace

void replace_patterns(lua_State* lua) {
  set_functions(
      lua, {{"find", find}, {"match", match}, {"gmatch", each_match}, {"gfind", each_match}, {"gsub", substitute}});
}

}  // namespace sherd::sidecar::scripting
