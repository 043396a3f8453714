#include "sidecar/scripting/meter.hpp"

#include <cstdlib>

namespace sherd::sidecar::scripting {
namespace {

constexpr size_t nanoseconds_between_readings = 4096;
constexpr size_t allocation_nanoseconds = 8;
constexpr size_t copied_bytes_per_nanosecond = 32;
constexpr int longest_stride = 256;
/// One instruction may pass over the largest string or table. About so much may be passed over between readings.
constexpr size_t unclocked_bytes = 16 * MiB;
/// A block that grows is an array or a stack, and a pass over that is so many times faster than comparing strings.
constexpr size_t array_speedup = 16;

}  // namespace

Meter::Meter(const WallClock& clock, Duration time, size_t memory_bytes)
    : clock_(clock),
      started_at_(clock()),
      most_time_(time),
      most_bytes_(memory_bytes),
      stride_(longest_stride),
      collect_at_bytes_(memory_bytes / 2) {
  const Grace grace(*this);
  main_ = lua_newstate(allocate, this);
  SHERD_ASSERT(main_ != nullptr);
  hook_every(main_, stride_);
}

Meter::~Meter() {
  const Grace grace(*this);
  lua_close(std::exchange(main_, nullptr));
}

Meter& Meter::of(lua_State* lua) {
  void* meter = nullptr;
  lua_getallocf(lua, &meter);
  return *static_cast<Meter*>(meter);
}

Duration Meter::time_spent() const {
  return std::max<Duration>((clock_() - started_at_) * 1ms, static_cast<int64_t>(work_nanoseconds_) * 1ns);
}

void Meter::read_clock() {
  unclocked_ = 0;
  next_reading_ = work_nanoseconds_ + nanoseconds_between_readings;
  if (time_spent() > most_time_) note(Excess::time);
}

void Meter::check(lua_State* lua) {
  read_clock();
  if (excess_ != Excess::none) stop(lua, excess_);
}

void Meter::spend_ahead(lua_State* lua, size_t nanoseconds) {
  if (nanoseconds > nanoseconds_between_readings &&
      time_spent() + static_cast<int64_t>(nanoseconds) * 1ns > most_time_) {
    stop(lua, Excess::time);
  }
  spend(lua, nanoseconds);
}

void Meter::note(Excess excess) {
  if (excess_ == Excess::none) excess_ = excess;
  stride_ = 1;
  hook_every(main_, 1);
}

void Meter::stop(lua_State* lua, Excess excess) {
  note(excess);
  // Lua keeps spare slots for an error, and this one needs no memory.
  lua_pushnil(lua);
  lua_error(lua);
  std::abort();
}

void Meter::hook_every(lua_State* thread, int instructions) {
  // Calls too, or a C function that calls others, as table.foreach does, would run no instruction.
  if (thread != nullptr) lua_sethook(thread, on_event, LUA_MASKCALL | LUA_MASKCOUNT, instructions);
}

void Meter::on_event(lua_State* lua, lua_Debug* event) {
  Meter& meter = of(lua);
  const int counted = lua_gethookcount(lua);
  // A suspended coroutine could not be told of a shorter stride.
  const int stride = lua == meter.main_ ? meter.stride_ : 1;
  if (counted != stride) meter.hook_every(lua, stride);
  const int steps = event->event == LUA_HOOKCOUNT ? counted : 1;
  meter.work_nanoseconds_ += static_cast<size_t>(steps);
  meter.unclocked_ += steps;
  if (meter.unclocked_ >= meter.stride_) meter.check(lua);
  if (meter.held_bytes_ > meter.collect_at_bytes_) meter.collect_garbage(lua);
}

// Lua 5.1 does not collect when an allocation fails, and its collector falls behind a script that makes long strings.
void Meter::collect_garbage(lua_State* lua) {
  lua_gc(lua, LUA_GCCOLLECT, 0);
  collect_at_bytes_ = held_bytes_ + room_bytes() / 2;
  check(lua);
}

bool Meter::grant(size_t old_size, size_t new_size) {
  work_nanoseconds_ += allocation_nanoseconds + new_size / copied_bytes_per_nanosecond;
  if (new_size - old_size > room_bytes()) note(Excess::memory);
  if (work_nanoseconds_ >= next_reading_) read_clock();
  if (excess_ != Excess::none) {
    if (grace_) std::ranges::fill(std::exchange(*grace_, {}), '\0');
    return grace_.has_value();
  }
  const size_t weight = old_size == 0 ? new_size : new_size / array_speedup;
  if (weight * static_cast<size_t>(stride_) > unclocked_bytes) {
    stride_ = std::max(1, static_cast<int>(unclocked_bytes / weight));
    hook_every(main_, 1);
  }
  if (held_bytes_ + new_size - old_size > collect_at_bytes_) hook_every(main_, 1);
  return true;
}

void* Meter::allocate(void* meter, void* block, size_t old_size, size_t new_size) {
  Meter& self = *static_cast<Meter*>(meter);
  if (new_size == 0) {
    self.held_bytes_ -= old_size;
    std::free(block);
    return nullptr;
  }
  if (new_size > old_size && !self.grant(old_size, new_size)) return nullptr;
  void* moved = std::realloc(block, new_size);
  if (moved == nullptr) {
    self.note(Excess::memory);
    return nullptr;
  }
  self.held_bytes_ += new_size - old_size;
  return moved;
}

std::span<uint8_t> Meter::Text::extend(size_t count) {
  if (count > meter_.room_bytes()) meter_.stop(lua_, Excess::memory);
  meter_.spend(lua_, 1 + count / copied_bytes_per_nanosecond);
  meter_.held_bytes_ += count;
  return {without_exceptions([&] { return bytes_.extend(count); }), count};
}

void Meter::Text::push() const { push_text(lua_, text_of(bytes_.view())); }

}  // namespace sherd::sidecar::scripting
