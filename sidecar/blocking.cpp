#include "sidecar/blocking.hpp"

#include <cmath>
#include <cstdlib>

namespace sherd::sidecar {

std::vector<std::string> awaited_by(const Command& command, Arguments arguments, DatabaseId database) {
  std::vector<std::string_view> keys = keys_of(command, arguments);
  // Those that can add to the keyspace move an element, and their second key is where to.
  if (command.has(Command::deny_oom)) keys.resize(1);
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  std::vector<std::string> names;
  names.reserve(keys.size());
  for (const std::string_view key : keys) {
    names.push_back(awaited_name(command.group == "list" ? Type::list : Type::sorted_set, database, key));
  }
  return names;
}

Timeout parse_timeout(std::string_view seconds) {
  constexpr size_t longest_number = 5 * KiB;
  constexpr std::chrono::milliseconds century = 100 * 365 * 24h;
  const std::string text(seconds.substr(0, longest_number));
  char* end = nullptr;
  errno = 0;
  const long double number = std::strtold(text.c_str(), &end);
  if (text.empty() || std::isspace(static_cast<uint8_t>(text[0])) != 0 || end != text.c_str() + seconds.size() ||
      std::isnan(number) || errno == ERANGE) {
    return {.error = "ERR timeout is not a float or out of range"};
  }
  const long double milliseconds = std::ceil(number * 1000);
  if (milliseconds < 0) return {.error = "ERR timeout is negative"};
  if (milliseconds >= INT64_MAX) return {.error = "ERR timeout is out of range"};
  return {std::min(century, std::chrono::milliseconds(static_cast<int64_t>(milliseconds)))};
}

Timeout timeout_of(const Command& command, Arguments arguments) {
  return parse_timeout(command.keys.counted_at != 0 ? arguments[1] : arguments.back());
}

}  // namespace sherd::sidecar
