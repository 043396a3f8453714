#include "sidecar/commands/dump_payload.hpp"
#include "sidecar/commands/expiry.hpp"
#include "sidecar/commands/families.hpp"
#include "sidecar/commands/list_labels.hpp"

namespace sherd::sidecar {
namespace {

void dump(KeyspaceCall& call) {
  const Item* item = call.keys.find(call.arguments[1]);
  item == nullptr ? call.reply.null() : call.reply.bulk(dump_payload(*item));
}

struct RestoreOptions {
  bool replaces = false;
  TimeForm form = in_milliseconds;
};

/// IDLETIME and FREQ guide eviction, so they are only checked.
RestoreOptions options_in(Arguments words) {
  RestoreOptions options;
  bool idle = false;
  bool frequent = false;
  for (size_t index = 0; index < words.size(); ++index) {
    const bool has_operand = index + 1 < words.size();
    if (is_word(words[index], "replace")) {
      options.replaces = true;
    } else if (is_word(words[index], "absttl")) {
      options.form = at_millisecond;
    } else if (is_word(words[index], "idletime") && has_operand && !frequent) {
      idle = true;
      if (integer_in(words[++index]) < 0) refuse("ERR Invalid IDLETIME value, must be >= 0");
    } else if (is_word(words[index], "freq") && has_operand && !idle) {
      frequent = true;
      const int64_t frequency = integer_in(words[++index]);
      if (frequency < 0 || frequency > 255) refuse("ERR Invalid FREQ value, must be >= 0 and <= 255");
    } else {
      refuse(syntax_error);
    }
  }
  return options;
}

void put_value(const KeyspaceCall& call, std::string_view key, const DumpedValue& value) {
  for (size_t rank = 0; rank < value.elements.size() && !call.exhausted(); ++rank) {
    const Element& element = value.elements[rank];
    if (value.type == Type::string) {
      call.keys.put(key, element.value);
    } else if (value.type == Type::list) {
      insert_in_list(call.keys, key, rank, element.value);
    } else {
      call.keys.put_element(key, value.type, element);
    }
  }
}

void restore(KeyspaceCall& call) {
  const Arguments words = call.arguments;
  const std::string_view key = words[1];
  const RestoreOptions options = options_in(words.subspan(4));
  if (!options.replaces && call.keys.find(key) != nullptr) refuse("BUSYKEY Target key name already exists.");
  const int64_t time = integer_in(words[2]);
  if (time < 0) refuse("ERR Invalid TTL value, must be >= 0");
  const DumpedValue value = parse_payload(words[3]);
  const UnixTime expires_at = time == 0 ? no_expiry : expiry_in(call, words[2], options.form);
  call.keys.erase(key);
  call.reply.ok();
  if (expires_at != no_expiry && expires_at <= call.now()) return;
  put_value(call, key, value);
  if (expires_at != no_expiry && !call.exhausted()) call.keys.set_expiry(*call.keys.find(key), expires_at);
}

using enum Command::Flag;

constexpr auto rows = std::to_array<Command>({
    {"dump", 2, readonly, one_key, dump, "Serialise a value as Redis does"},
    {"restore", -4, write | deny_oom, one_key, restore, "Store a serialised value"},
});

}  // namespace

Family dump_commands() { return {"generic", refusing<rows>}; }

}  // namespace sherd::sidecar
