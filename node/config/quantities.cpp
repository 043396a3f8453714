#include "node/config/quantities.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <span>

namespace sherd {
namespace {

struct Unit {
  std::string_view name;
  int64_t scale;
};

constexpr auto time_units = std::to_array<Unit>({{"d", Duration(24h).count()},
                                                 {"h", Duration(1h).count()},
                                                 {"min", Duration(1min).count()},
                                                 {"m", Duration(1min).count()},
                                                 {"s", Duration(1s).count()},
                                                 {"ms", Duration(1ms).count()},
                                                 {"us", Duration(1us).count()}});
constexpr auto size_units = std::to_array<Unit>(
    {{"", 1}, {"B", 1}, {"KiB", 1L << 10}, {"MiB", 1L << 20}, {"GiB", 1L << 30}, {"TiB", 1L << 40}});

/// Up to here a double holds every whole number.
constexpr double largest_size = 0x1p53;
/// In nanoseconds: over a century.
constexpr double longest_time = 0x1p62;

std::optional<int64_t> parse_quantity(std::string_view text, std::span<const Unit> units, double largest) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc{}) return std::nullopt;
  std::string_view name(end, text.end());
  if (name.starts_with(' ')) name.remove_prefix(1);
  for (const Unit& unit : units) {
    const auto lower = [](unsigned char letter) { return std::tolower(letter); };
    if (!std::ranges::equal(name, unit.name, {}, lower, lower)) continue;
    const double scaled = number * static_cast<double>(unit.scale);
    const bool part_of_a_byte = unit.scale == 1 && scaled != std::floor(scaled);
    if (scaled >= 0 && scaled <= largest && !part_of_a_byte) return std::llround(scaled);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  const std::optional<int64_t> count = parse_quantity(text, time_units, longest_time);
  return count ? std::optional(Duration(*count)) : std::nullopt;
}

std::optional<size_t> parse_size(std::string_view text) { return parse_quantity(text, size_units, largest_size); }

std::string format_duration(Duration duration) {
  for (const Unit& unit : time_units) {
    if ((unit.name != "d" || duration > 24h) && duration.count() % unit.scale == 0)
      return fmt::format("{}{}", duration.count() / unit.scale, unit.name);
  }
  return fmt::format("{}us", duration / 1.0us);
}

}  // namespace sherd
