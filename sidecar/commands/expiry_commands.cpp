#include "sidecar/commands/expiry.hpp"
#include "sidecar/commands/families.hpp"

namespace sherd::sidecar {
namespace {

struct Conditions {
  bool if_lasting = false;
  bool if_expiring = false;
  bool if_later = false;
  bool if_sooner = false;

  /// A key that does not expire counts as later than any time.
  bool allow(UnixTime present, UnixTime wanted) const {
    if (present == no_expiry) return !if_expiring && !if_later;
    return !if_lasting && (!if_later || wanted > present) && (!if_sooner || wanted < present);
  }
};

Conditions conditions_in(Arguments words) {
  Conditions conditions;
  for (const std::string_view word : words) {
    if (is_word(word, "nx")) {
      conditions.if_lasting = true;
    } else if (is_word(word, "xx")) {
      conditions.if_expiring = true;
    } else if (is_word(word, "gt")) {
      conditions.if_later = true;
    } else if (is_word(word, "lt")) {
      conditions.if_sooner = true;
    } else {
      refuse(std::string("ERR Unsupported option ").append(excerpt(word)));
    }
  }
  if (conditions.if_lasting && (conditions.if_expiring || conditions.if_later || conditions.if_sooner)) {
    refuse("ERR NX and XX, GT or LT options at the same time are not compatible");
  }
  if (conditions.if_later && conditions.if_sooner) refuse("ERR GT and LT options at the same time are not compatible");
  return conditions;
}

template <const TimeForm& form>
void expire(KeyspaceCall& call) {
  const Conditions conditions = conditions_in(call.arguments.subspan(3));
  const UnixTime time = expiry_in(call, call.arguments[2], form);
  const Item* item = call.keys.find(call.arguments[1]);
  const bool applies = item != nullptr && conditions.allow(item->expires_at(), time);
  if (applies) expire_at(call, *item, time);
  call.reply.count(applies ? 1 : 0);
}

template <const TimeForm& form>
void report(KeyspaceCall& call) {
  const Item* item = call.keys.find(call.arguments[1]);
  if (item == nullptr) return call.reply.integer(-2);
  if (item->expires_at() == no_expiry) return call.reply.integer(-1);
  const auto time = static_cast<size_t>(std::max<int64_t>(0, item->expires_at() - (form.from_now ? call.now() : 0)));
  constexpr auto unit = static_cast<size_t>(form.unit_milliseconds);
  call.reply.count((time + unit / 2) / unit);
}

void persist(KeyspaceCall& call) {
  const Item* item = call.keys.find(call.arguments[1]);
  const bool expires = item != nullptr && item->expires_at() != no_expiry;
  if (expires) call.keys.set_expiry(*item, no_expiry);
  call.reply.count(expires ? 1 : 0);
}

using enum Command::Flag;

constexpr auto rows = std::to_array<Command>({
    {"expire", -3, write | fast, one_key, expire<in_seconds>, "Make a key expire in some seconds"},
    {"expireat", -3, write | fast, one_key, expire<at_second>, "Make a key expire at a Unix time in seconds"},
    {"expiretime", 2, readonly | fast, one_key, report<at_second>, "Read when a key expires, in seconds"},
    {"persist", 2, write | fast, one_key, persist, "Keep a key from expiring"},
    {"pexpire", -3, write | fast, one_key, expire<in_milliseconds>, "Make a key expire in some milliseconds"},
    {"pexpireat", -3, write | fast, one_key, expire<at_millisecond>, "Make a key expire at a time in milliseconds"},
    {"pexpiretime", 2, readonly | fast, one_key, report<at_millisecond>, "Read when a key expires, in milliseconds"},
    {"pttl", 2, readonly | fast, one_key, report<in_milliseconds>, "Read the milliseconds that a key has left"},
    {"ttl", 2, readonly | fast, one_key, report<in_seconds>, "Read the seconds that a key has left"},
});

}  // namespace

Family expiry_commands() { return {"generic", refusing<rows>}; }

}  // namespace sherd::sidecar
