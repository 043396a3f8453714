// A command's words, and the errors that any command may give about them.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "base/limits.hpp"

namespace sherd::sidecar {

/// The command's name comes first.
using Arguments = std::span<const std::string_view>;

constexpr char lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

/// Whether `argument` is the lower-case `word`, in any case.
constexpr bool is_word(std::string_view argument, std::string_view word) {
  return std::ranges::equal(argument, word, {}, lower_case);
}

/// As much of an argument as an error may quote.
inline std::string_view excerpt(std::string_view argument, size_t most = 128) {
  argument = argument.substr(0, most);
  return argument.substr(0, argument.find('\0'));
}

inline std::string arity_error(std::string_view command) {
  return std::string("ERR wrong number of arguments for '").append(command).append("' command");
}

inline std::string long_key_error() {
  return "ERR key is too long: the limit is " + std::to_string(limits::key_bytes) + " bytes";
}

inline constexpr std::string_view syntax_error = "ERR syntax error";
inline constexpr std::string_view integer_error = "ERR value is not an integer or out of range";
inline constexpr std::string_view database_error = "ERR DB index is out of range";
inline constexpr std::string_view type_error = "WRONGTYPE Operation against a key holding the wrong kind of value";
inline constexpr std::string_view memory_error = "OOM command not allowed when used memory > 'maxmemory'.";
inline constexpr std::string_view key_denied_error =
    "NOPERM this user has no permissions to access one of the keys used as arguments";

}  // namespace sherd::sidecar
