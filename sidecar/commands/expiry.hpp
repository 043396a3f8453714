// The four ways in which a command gives a key's time. All become a time by the leader's clock, which is what is
// logged.
#pragma once

#include "sidecar/commands/operands.hpp"

namespace sherd::sidecar {

struct TimeForm {
  int64_t unit_milliseconds = 1;
  bool from_now = false;

  bool operator==(const TimeForm&) const = default;
};

inline constexpr TimeForm in_seconds{1000, true};
inline constexpr TimeForm in_milliseconds{1, true};
inline constexpr TimeForm at_second{1000, false};
inline constexpr TimeForm at_millisecond{1, false};

[[noreturn]] inline void refuse_expiry(const KeyspaceCall& call) {
  refuse("ERR invalid expire time in '" + name_of(call) + "' command");
}

inline UnixTime expiry_in(const KeyspaceCall& call, std::string_view word, TimeForm form) {
  UnixTime time = 0;
  if (__builtin_mul_overflow(integer_in(word), form.unit_milliseconds, &time)) refuse_expiry(call);
  if (form.from_now && __builtin_add_overflow(time, call.now(), &time)) refuse_expiry(call);
  return time;
}

/// Erases the key if that time has come.
inline void expire_at(const KeyspaceCall& call, const Item& item, UnixTime time) {
  if (time > call.now()) return call.keys.set_expiry(item, time);
  call.keys.erase(item.key());
}

}  // namespace sherd::sidecar
