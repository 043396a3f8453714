// Holds one Lua state to a time and an amount of memory. Once either is passed the state is stopped for good: every
// instruction, call and allocation raises an error, so that catching one gains a script nothing.
//
// Time is the greater of what the clock shows and the work that has been counted, in the nanoseconds that it takes at
// the least. So a clock that stands still or steps back does not lift the limit. The interpreter and the allocator
// count their own work. A C function that can run for longer than a pass over its arguments must call spend().
//
// Lua is built as C++, so its errors run destructors. It would also swallow any other exception and carry on with
// whatever that left half done, so code of ours that may throw is called through without_exceptions().
#pragma once

#include <lua.hpp>
#include <span>

#include "sidecar/commands/call.hpp"

namespace sherd::sidecar::scripting {

template <typename Function>
decltype(auto) without_exceptions(Function function) noexcept {
  return function();
}

class Meter {
 public:
  /// `effects` is a limit of every command's, which the caller finds and reports by itself.
  enum class Excess : uint8_t { none, time, memory, stack, effects };

  Meter(const WallClock& clock, Duration time, size_t memory_bytes);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  static Meter& of(lua_State* lua);

  lua_State* state() const { return main_; }
  Excess excess() const { return excess_; }
  Duration time_spent() const;
  size_t room_bytes() const { return most_bytes_ - std::min(most_bytes_, held_bytes_); }

  // Each of these raises an error in `lua` if the state is stopped.
  void spend(lua_State* lua, size_t nanoseconds) {
    work_nanoseconds_ += nanoseconds;
    if (work_nanoseconds_ >= next_reading_) check(lua);
  }
  /// For work that cannot be interrupted once it has begun, and must fit the time that is left.
  void spend_ahead(lua_State* lua, size_t nanoseconds);
  void check(lua_State* lua);
  [[noreturn]] void stop(lua_State* lua, Excess excess);

  /// Text that a C function builds. It counts as the state's memory.
  class Text {
   public:
    explicit Text(lua_State* lua) : lua_(lua), meter_(of(lua)) {}
    Text(const Text&) = delete;
    Text& operator=(const Text&) = delete;
    ~Text() { meter_.held_bytes_ -= bytes_.size(); }

    size_t size() const { return bytes_.size(); }
    /// Returns the new bytes, to be filled.
    std::span<uint8_t> extend(size_t count);
    void append(std::string_view text) { std::ranges::copy(bytes_of(text), extend(text.size()).begin()); }
    void append_byte(uint64_t byte) { extend(1)[0] = static_cast<uint8_t>(byte); }
    void push() const;

   private:
    lua_State* lua_;
    Meter& meter_;
    Buffer bytes_;
  };

  /// For C code that would leak if an allocation failed. While this lives none does. If the state is stopped meanwhile,
  /// `input` is wiped instead, so that a parser of it gives up on its own terms.
  class Grace {
   public:
    explicit Grace(Meter& meter, std::span<char> input = {}) : meter_(meter) { meter_.grace_ = input; }
    Grace(const Grace&) = delete;
    Grace& operator=(const Grace&) = delete;
    ~Grace() { meter_.grace_.reset(); }

   private:
    Meter& meter_;
  };

 private:
  static void* allocate(void* meter, void* block, size_t old_size, size_t new_size);
  static void on_event(lua_State* lua, lua_Debug* event);
  bool grant(size_t old_size, size_t new_size);
  void read_clock();
  void note(Excess excess);
  void hook_every(lua_State* thread, int instructions);
  void collect_garbage(lua_State* lua);

  const WallClock& clock_;
  UnixTime started_at_;
  Duration most_time_;
  size_t most_bytes_;
  lua_State* main_ = nullptr;
  Excess excess_ = Excess::none;

  size_t work_nanoseconds_ = 0;
  size_t next_reading_ = 0;
  /// How many instructions or calls may pass between readings of the clock, and how many have.
  int stride_;
  int unclocked_ = 0;

  size_t held_bytes_ = 0;
  size_t collect_at_bytes_;
  std::optional<std::span<char>> grace_;
};

/// The string or number at `index`. Empty if it is neither.
inline std::string_view text_at(lua_State* lua, int index) {
  size_t size = 0;
  const char* text = lua_tolstring(lua, index, &size);
  return {text, size};
}

inline std::string_view text_argument(lua_State* lua, int index) {
  size_t size = 0;
  const char* text = luaL_checklstring(lua, index, &size);
  return {text, size};
}

inline void push_text(lua_State* lua, std::string_view text) {
  lua_pushlstring(lua, text.empty() ? "" : text.data(), text.size());
}

/// Without its fraction. Whatever does not fit gives the least integer, as it does in Redis on x86.
inline int64_t truncated(double number) {
  return number >= -0x1p63 && number < 0x1p63 ? static_cast<int64_t>(number) : INT64_MIN;
}

}  // namespace sherd::sidecar::scripting
