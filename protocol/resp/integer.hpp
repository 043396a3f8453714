// Integers as Redis reads them, in lengths, arguments and counters alike.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace sherd::resp {

/// The length of "-9223372036854775808".
inline constexpr size_t longest_integer = 20;

/// Accepts only what printing an integer gives: no plus sign, space, leading zero or "-0".
inline std::optional<int64_t> parse_integer(std::string_view text) {
  if (text.size() > 1 && (text[0] == '0' || text.starts_with("-0"))) return std::nullopt;
  if (text.size() > longest_integer) return std::nullopt;
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace sherd::resp
