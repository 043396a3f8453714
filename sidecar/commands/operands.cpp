#include "sidecar/commands/operands.hpp"

#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "protocol/resp/integer.hpp"

namespace sherd::sidecar {
namespace {

/// Enough for every digit of the largest long double.
constexpr size_t longest_long_double = 5 * KiB;

template <typename Real>
Real real_in(std::string_view word, std::string_view error, Real (*convert)(const char*, char**)) {
  const std::string text(word);
  char* end = nullptr;
  errno = 0;
  const Real number = convert(text.c_str(), &end);
  const bool lost = errno == ERANGE && (number == 0 || std::isinf(number));
  if (text.empty() || std::isspace(static_cast<uint8_t>(text[0])) != 0) refuse(error);
  if (end != text.c_str() + text.size() || lost || std::isnan(number)) refuse(error);
  return number;
}

}  // namespace

int64_t integer_in(std::string_view word, std::string_view error) {
  const std::optional<int64_t> number = resp::parse_integer(word);
  if (!number) refuse(error);
  return *number;
}

int64_t integer_between(std::string_view word, int64_t least, int64_t most, std::string_view error) {
  const int64_t number = integer_in(word, error.empty() ? integer_error : error);
  if (number >= least && number <= most) return number;
  if (!error.empty()) refuse(error);
  refuse("ERR value is out of range, value must between " + std::to_string(least) + " and " + std::to_string(most));
}

size_t count_in(std::string_view word, std::string_view error) {
  return static_cast<size_t>(integer_between(word, 0, INT64_MAX, error));
}

double double_in(std::string_view word, std::string_view error) { return real_in(word, error, std::strtod); }

long double long_double_in(std::string_view word, std::string_view error) {
  if (word.size() >= longest_long_double) refuse(error);
  return real_in(word, error, std::strtold);
}

LooseDouble loose_double_in(std::string_view word, std::string_view error) {
  const std::string text(word);
  char* end = nullptr;
  errno = 0;
  const double number = std::strtod(text.c_str(), &end);
  if (*end != '\0' || std::isnan(number)) refuse(error);
  return {number, errno == ERANGE};
}

int64_t checked_sum(int64_t one, int64_t other) {
  int64_t sum = 0;
  if (__builtin_add_overflow(one, other, &sum)) refuse("ERR increment or decrement would overflow");
  return sum;
}

std::string spelled_sum(long double one, long double other) {
  const long double sum = one + other;
  if (!std::isfinite(sum)) refuse("ERR increment would produce NaN or Infinity");
  std::array<char, longest_long_double> room{};
  std::string_view text(room.data(), static_cast<size_t>(std::snprintf(room.data(), room.size(), "%.17Lf", sum)));
  text = text.substr(0, text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.remove_suffix(1);
  return std::string(text == "-0" ? "0" : text);
}

bool is_second_of(std::string_view word, std::string_view first, std::string_view second) {
  if (is_word(word, first)) return false;
  if (!is_word(word, second)) refuse(syntax_error);
  return true;
}

std::string name_of(const KeyspaceCall& call) {
  std::string name(call.arguments[0]);
  std::ranges::transform(name, name.begin(), lower_case);
  return name;
}

Ranks ranks_between(int64_t first, int64_t last, size_t size) {
  const auto count = static_cast<int64_t>(size);
  first = first < 0 ? std::max<int64_t>(0, first + count) : first;
  last = last < 0 ? last + count : std::min(last, count - 1);
  return first > last ? Ranks{} : Ranks{static_cast<size_t>(first), static_cast<size_t>(last) + 1};
}

const Collection& collection_at(const KeyspaceCall& call, std::string_view key, Type type) {
  static const Collection nothing(Type::set);
  const Item* item = find_typed(call, key, type);
  return item == nullptr ? nothing : item->collection();
}

void limit_repeats(std::vector<const Item*> sources) {
  std::ranges::sort(sources);
  Effort effort;
  for (size_t index = 1; index < sources.size(); ++index) {
    if (sources[index] != nullptr && sources[index] == sources[index - 1]) {
      effort.spend(Database::cost_of(*sources[index]));
    }
  }
}

std::string_view name_of(Type type) {
  constexpr std::array<std::string_view, 5> names{"string", "hash", "list", "set", "zset"};
  return names.at(static_cast<size_t>(type));
}

}  // namespace sherd::sidecar
