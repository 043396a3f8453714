#include "sidecar/commands/glob.hpp"

#include <algorithm>
#include <cstdint>

namespace sherd::sidecar {
namespace {

/// `at` is just past the bracket, and ends up past the class. One that is never closed runs to the end.
bool matches_class(std::string_view pattern, size_t& at, char letter) {
  const bool negated = at < pattern.size() && pattern[at] == '^';
  bool found = false;
  for (at += negated ? 1 : 0; at < pattern.size(); ++at) {
    const size_t left = pattern.size() - at;
    if (pattern[at] == '\\' && left >= 2) {
      found |= pattern[++at] == letter;
    } else if (pattern[at] == ']') {
      ++at;
      break;
    } else if (left >= 3 && pattern[at + 1] == '-') {
      const auto [low, high] = std::minmax(pattern[at], pattern[at + 2]);
      found |= low <= letter && letter <= high;
      at += 2;
    } else {
      found |= pattern[at] == letter;
    }
  }
  return found != negated;
}

/// For any part of a pattern but a star. Moves past it.
bool matches_one(std::string_view pattern, size_t& at, char letter) {
  const char first = pattern[at++];
  if (first == '?') return true;
  if (first == '[') return matches_class(pattern, at, letter);
  if (first != '\\' || at == pattern.size()) return letter == first;
  return letter == pattern[at++];
}

}  // namespace

bool matches_glob(std::string_view pattern, std::string_view text) {
  size_t allowance = SIZE_MAX;
  return *matches_glob_within(pattern, text, allowance);
}

std::optional<bool> matches_glob_within(std::string_view pattern, std::string_view text, size_t& allowance) {
  constexpr size_t free_bytes_per_text = 256;
  constexpr size_t free_bytes_per_try = 16;
  const auto afford = [&](size_t bytes, size_t free_bytes) {
    const size_t cost = bytes - std::min(bytes, free_bytes);
    if (cost > allowance) return false;
    allowance -= cost;
    return true;
  };
  if (!afford(pattern.size(), free_bytes_per_text)) return std::nullopt;
  // Only the last star ever needs to take more.
  size_t after_star = std::string_view::npos;
  size_t star_took_until = 0;
  size_t at = 0;
  for (size_t index = 0; index < text.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      after_star = ++at;
      star_took_until = index;
      if (at == pattern.size()) return true;
    } else if (at < pattern.size() && matches_one(pattern, at, text[index])) {
      ++index;
    } else if (after_star == std::string_view::npos) {
      return false;
    } else {
      if (!afford(at - after_star, free_bytes_per_try)) return std::nullopt;
      at = after_star;
      index = ++star_took_until;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

}  // namespace sherd::sidecar
