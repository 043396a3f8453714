#include "cli/bench/figures.hpp"

#include <fmt/core.h>

#include <cmath>
#include <initializer_list>

namespace sherd::cli::bench {
namespace {

std::string scaled(double number, double step, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; std::round(number) >= step && unit + 1 != units.end(); ++unit) number /= step;
  return number >= 100 ? fmt::format("{:.0f}{}", number, *unit) : fmt::format("{:.3g}{}", number, *unit);
}

}  // namespace

std::string show_count(double count) {
  std::string text = fmt::format("{:.0f}", count);
  for (size_t place = text.size(); place > 3;) text.insert(place -= 3, 1, ',');
  return text;
}

std::string show_bytes(double bytes) { return scaled(bytes, 1024, {" B", " KiB", " MiB", " GiB", " TiB"}); }

std::string show_seconds(double seconds) {
  return seconds == 0 ? "0" : scaled(seconds * 1e6, 1000, {" us", " ms", " s"});
}

std::string show_briefly(double number) { return scaled(number, 1000, {"", "k", "M", "G", "T"}); }

}  // namespace sherd::cli::bench
