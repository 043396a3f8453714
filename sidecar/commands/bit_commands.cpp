// Strings as arrays of bits. Bit 0 is the highest of the first byte, and those past the end are zero.
#include "sidecar/commands/families.hpp"
#include "sidecar/commands/operands.hpp"

namespace sherd::sidecar {
namespace {

using Wide = __int128_t;

constexpr std::string_view offset_error = "ERR bit offset is not an integer or out of range";

std::string_view bits_of(const KeyspaceCall& call) {
  const Item* item = find_typed(call, call.arguments[1], Type::string);
  return item == nullptr ? std::string_view() : item->value();
}

bool bit_at(std::string_view bytes, size_t offset) {
  return offset / 8 < bytes.size() && (static_cast<uint8_t>(bytes[offset / 8]) & (0x80U >> (offset % 8))) != 0;
}

uint64_t word_at(std::string_view bytes, size_t index) { return load<uint64_t>(bytes_of(bytes).data() + index); }

size_t offset_in(std::string_view word, size_t scale = 1) {
  const size_t offset = count_in(word, offset_error);
  if (Wide{offset} * scale >= Wide{8} * limits::value_bytes) refuse(offset_error);
  return offset * scale;
}

/// An integer at any offset.
struct Field {
  size_t offset = 0;
  size_t width = 1;
  bool is_signed = false;

  size_t end_byte() const { return (offset + width + 7) / 8; }
  Wide least() const { return is_signed ? -(Wide{1} << (width - 1)) : 0; }
  Wide most() const { return least() + (Wide{1} << width) - 1; }
  Wide wrapped(Wide value) const { return ((value - least()) & ((Wide{1} << width) - 1)) + least(); }

  int64_t read(std::string_view bytes) const {
    Wide value = 0;
    for (size_t bit = 0; bit < width; ++bit) value = 2 * value + (bit_at(bytes, offset + bit) ? 1 : 0);
    return static_cast<int64_t>(wrapped(value));
  }

  /// Edits the key only if the string changes.
  void write(const KeyspaceCall& call, int64_t value) const {
    const std::string_view bytes = bits_of(call);
    if (end_byte() <= bytes.size() && read(bytes) == value) return;
    const size_t first_byte = offset / 8;
    std::string patch(bytes.substr(std::min(first_byte, bytes.size()), end_byte() - first_byte));
    patch.resize(end_byte() - first_byte);
    for (size_t bit = 0; bit < width; ++bit) {
      const size_t place = offset % 8 + bit;
      const bool wanted = (static_cast<uint64_t>(value) >> (width - 1 - bit) & 1) != 0;
      char& byte = patch[place / 8];
      if (bit_at(patch, place) != wanted) byte = static_cast<char>(static_cast<uint8_t>(byte) ^ 0x80U >> (place % 8));
    }
    call.keys.patch(call.arguments[1], first_byte, patch);
  }
};

void getbit(KeyspaceCall& call) {
  const Field bit{offset_in(call.arguments[2])};
  call.reply.integer(bit.read(bits_of(call)));
}

void setbit(KeyspaceCall& call) {
  const Field bit{offset_in(call.arguments[2])};
  const int64_t value = integer_between(call.arguments[3], 0, 1, "ERR bit is not an integer or out of range");
  call.reply.integer(bit.read(bits_of(call)));
  bit.write(call, value);
}

Ranks bits_between(std::string_view bytes, int64_t first, int64_t last, bool in_bits) {
  if (in_bits) return offsets_between(first, last, 8 * bytes.size());
  const Ranks range = offsets_between(first, last, bytes.size());
  return {8 * range.first, 8 * range.end};
}

void bitcount(KeyspaceCall& call) {
  const Arguments words = call.arguments;
  if (call.keys.find(words[1]) == nullptr) return call.reply.count(0);
  const std::string_view bytes = bits_of(call);
  if (words.size() == 3 || words.size() > 5) refuse(syntax_error);
  const int64_t first = words.size() > 2 ? integer_in(words[2]) : 0;
  const int64_t last = words.size() > 2 ? integer_in(words[3]) : -1;
  if (first < 0 && first > last) return call.reply.count(0);
  const Ranks range = bits_between(bytes, first, last, words.size() == 5 && is_second_of(words[4], "byte", "bit"));
  size_t count = 0;
  for (size_t offset = range.first; offset < range.end;) {
    const bool whole = offset % 8 == 0 && offset + 64 <= range.end;
    count += whole ? static_cast<size_t>(std::popcount(word_at(bytes, offset / 8))) : (bit_at(bytes, offset) ? 1 : 0);
    offset += whole ? 64 : 1;
  }
  call.reply.count(count);
}

void bitpos(KeyspaceCall& call) {
  const Arguments words = call.arguments;
  const int64_t bit = integer_in(words[2]);
  if (bit != 0 && bit != 1) refuse("ERR The bit argument must be 1 or 0.");
  if (call.keys.find(words[1]) == nullptr) return call.reply.integer(-bit);
  const std::string_view bytes = bits_of(call);
  if (words.size() > 6) refuse(syntax_error);
  const int64_t first = words.size() > 3 ? integer_in(words[3]) : 0;
  const bool in_bits = words.size() == 6 && is_second_of(words[5], "byte", "bit");
  const bool bounded = words.size() > 4;
  const Ranks range = bits_between(bytes, first, bounded ? integer_in(words[4]) : -1, in_bits);
  const uint64_t barren = bit == 1 ? 0 : UINT64_MAX;
  for (size_t offset = range.first; offset < range.end;) {
    if (bit_at(bytes, offset) == (bit == 1)) return call.reply.count(offset);
    offset += offset % 8 == 0 && offset + 64 <= range.end && word_at(bytes, offset / 8) == barren ? 64 : 1;
  }
  bit == 0 && !bounded && range.size() != 0 ? call.reply.count(range.end) : call.reply.integer(-1);
}

template <typename Operator>
void combine(std::string& result, std::string_view operand, Operator apply) {
  auto* const to = reinterpret_cast<uint8_t*>(result.data());
  size_t index = 0;
  for (; index + 8 <= operand.size(); index += 8) {
    store<uint64_t>(to + index, apply(load<uint64_t>(to + index), word_at(operand, index)));
  }
  for (; index < operand.size(); ++index) to[index] = apply(to[index], static_cast<uint8_t>(operand[index]));
}

void bitop(KeyspaceCall& call) {
  const Arguments words = call.arguments;
  const bool ands = is_word(words[1], "and");
  const bool ors = is_word(words[1], "or");
  const bool inverts = !ands && !ors && is_second_of(words[1], "xor", "not");
  if (inverts && words.size() != 4) refuse("ERR BITOP NOT must be called with a single source key.");
  std::vector<const Item*> sources;
  size_t longest = 0;
  size_t shortest = SIZE_MAX;
  for (const std::string_view key : words.subspan(3)) {
    const Item* item = sources.emplace_back(find_typed(call, key, Type::string));
    longest = std::max(longest, item == nullptr ? 0 : item->value().size());
    shortest = std::min(shortest, item == nullptr ? 0 : item->value().size());
  }
  limit_repeats(sources);
  std::string result(longest, ands || inverts ? '\xff' : '\0');
  if (ands) std::fill(result.begin() + static_cast<ptrdiff_t>(shortest), result.end(), '\0');
  for (const Item* item : sources) {
    if (item == nullptr) continue;
    if (ands) {
      combine(result, item->value(), std::bit_and());
    } else {
      ors ? combine(result, item->value(), std::bit_or()) : combine(result, item->value(), std::bit_xor());
    }
  }
  call.reply.count(longest);
  if (longest == 0) {
    call.keys.erase(words[2]);
  } else {
    call.keys.put(words[2], result);
  }
}

enum class Overflow : uint8_t { wrap, saturate, fail };

struct FieldStep {
  enum class Verb : uint8_t { get, set, add };

  Verb verb = Verb::get;
  Field field;
  int64_t operand = 0;
  Overflow overflow = Overflow::wrap;
};

Field field_in(std::string_view type, std::string_view offset) {
  constexpr std::string_view error =
      "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.";
  const bool is_signed = type.starts_with('i');
  if (!is_signed && !type.starts_with('u')) refuse(error);
  const auto width = static_cast<size_t>(integer_between(type.substr(1), 1, is_signed ? 64 : 63, error));
  return {offset.starts_with('#') ? offset_in(offset.substr(1), width) : offset_in(offset), width, is_signed};
}

Overflow overflow_in(std::string_view word) {
  if (is_word(word, "wrap")) return Overflow::wrap;
  if (is_word(word, "sat")) return Overflow::saturate;
  if (!is_word(word, "fail")) refuse("ERR Invalid OVERFLOW type specified");
  return Overflow::fail;
}

std::vector<FieldStep> steps_in(Arguments words) {
  using enum FieldStep::Verb;
  std::vector<FieldStep> steps;
  Overflow overflow = Overflow::wrap;
  while (!words.empty()) {
    if (is_word(words[0], "overflow") && words.size() >= 2) {
      overflow = overflow_in(words[1]);
      words = words.subspan(2);
    } else if (is_word(words[0], "get") && words.size() >= 3) {
      steps.push_back({get, field_in(words[1], words[2])});
      words = words.subspan(3);
    } else {
      if (words.size() < 4) refuse(syntax_error);
      const FieldStep::Verb verb = is_second_of(words[0], "set", "incrby") ? add : set;
      steps.push_back({verb, field_in(words[1], words[2]), integer_in(words[3]), overflow});
      words = words.subspan(4);
    }
  }
  return steps;
}

void take_step(KeyspaceCall& call, const FieldStep& step) {
  using enum FieldStep::Verb;
  const Field& field = step.field;
  const int64_t before = field.read(bits_of(call));
  if (step.verb == get) return call.reply.integer(before);
  // To an unsigned field, a negative value is a huge one.
  const Wide given = field.is_signed ? Wide{step.operand} : Wide{static_cast<uint64_t>(step.operand)};
  const Wide exact = step.verb == add ? Wide{before} + step.operand : given;
  const Wide nearest = std::clamp(exact, field.least(), field.most());
  if (nearest != exact && step.overflow == Overflow::fail) return call.reply.null();
  const auto after = static_cast<int64_t>(step.overflow == Overflow::wrap ? field.wrapped(exact) : nearest);
  call.reply.integer(step.verb == add ? after : before);
  field.write(call, after);
}

template <bool may_write>
void bitfield(KeyspaceCall& call) {
  const std::vector<FieldStep> steps = steps_in(call.arguments.subspan(2));
  size_t needed = 0;
  for (const FieldStep& step : steps) {
    if (step.verb != FieldStep::Verb::get) needed = std::max(needed, step.field.end_byte());
  }
  if (needed != 0 && !may_write) refuse("ERR BITFIELD_RO only supports the GET subcommand");
  const size_t size = bits_of(call).size();
  if (needed > limits::value_bytes) refuse(long_string_error);
  if (needed > size) call.keys.patch(call.arguments[1], needed - 1, std::string_view("\0", 1));
  call.reply.array(steps.size());
  for (const FieldStep& step : steps) take_step(call, step);
}

using enum Command::Flag;

constexpr auto rows = std::to_array<Command>({
    {"bitcount", -2, readonly, one_key, bitcount, "Count the bits that are set"},
    {"bitfield", -2, write | deny_oom, one_key, bitfield<true>, "Read and write integers within a value"},
    {"bitfield_ro", -2, readonly | fast, one_key, bitfield<false>, "Read integers within a value"},
    {"bitop", -4, write | deny_oom, {2, -1, 1}, bitop, "Combine values bit by bit"},
    {"bitpos", -3, readonly, one_key, bitpos, "Find the first bit that is set, or clear"},
    {"getbit", 3, readonly | fast, one_key, getbit, "Read a bit"},
    {"setbit", 4, write | deny_oom, one_key, setbit, "Write a bit"},
});

}  // namespace

Family bit_commands() { return {"bitmap", refusing<rows>}; }

}  // namespace sherd::sidecar
