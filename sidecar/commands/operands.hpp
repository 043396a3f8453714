// A data command's numbers, ranges and keys, read as Redis reads them. What is not valid is refused: see refusal.hpp.
#pragma once

#include "sidecar/commands/call.hpp"
#include "sidecar/commands/refusal.hpp"

namespace sherd::sidecar {

inline constexpr std::string_view float_error = "ERR value is not a valid float";
inline constexpr std::string_view no_key_error = "ERR no such key";
inline constexpr std::string_view long_string_error = "ERR string exceeds maximum allowed size (proto-max-bulk-len)";

int64_t integer_in(std::string_view word, std::string_view error = integer_error);
/// With no error given, Redis's usual two.
int64_t integer_between(std::string_view word, int64_t least, int64_t most, std::string_view error = {});
size_t count_in(std::string_view word, std::string_view error = "ERR value is out of range, must be positive");
/// Never NaN.
double double_in(std::string_view word, std::string_view error = float_error);
long double long_double_in(std::string_view word, std::string_view error = float_error);

struct LooseDouble {
  double value = 0;
  bool out_of_range = false;
};
/// As C reads it: it may be empty, start with spaces, or end at a zero byte. Never NaN.
LooseDouble loose_double_in(std::string_view word, std::string_view error);

int64_t checked_sum(int64_t one, int64_t other);
/// As INCRBYFLOAT stores it.
std::string spelled_sum(long double one, long double other);

/// True for the second word, and a syntax error if it is neither.
bool is_second_of(std::string_view word, std::string_view first, std::string_view second);
/// The command's name, for errors.
std::string name_of(const KeyspaceCall& call);

/// From `first` up to, and not including, `end`.
struct Ranks {
  size_t first = 0;
  size_t end = 0;

  size_t size() const { return end - first; }
};
/// Both ends are included, and a negative one counts from the back.
Ranks ranks_between(int64_t first, int64_t last, size_t size);
/// The same within a string, where an end that lies before the start of the string means its first byte or bit.
inline Ranks offsets_between(int64_t first, int64_t last, size_t size) {
  return ranks_between(first, std::max(last, -static_cast<int64_t>(size)), size);
}

/// Null if the key is absent.
inline const Item* find_typed(const KeyspaceCall& call, std::string_view key, Type type) {
  const Item* item = call.keys.find(key);
  if (item != nullptr && item->type() != type) refuse(type_error);
  return item;
}
/// Empty if the key is absent.
const Collection& collection_at(const KeyspaceCall& call, std::string_view key, Type type);

/// A key that is named again is read again, which costs its size for a few bytes of input. Null ones are absent.
void limit_repeats(std::vector<const Item*> sources);

/// As TYPE gives it.
std::string_view name_of(Type type);

}  // namespace sherd::sidecar
