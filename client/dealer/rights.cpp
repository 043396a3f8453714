#include "client/dealer/rights.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "client/dealer/vocabulary.hpp"

namespace sherd::dealer {
namespace {

using namespace byzantine;

struct Named {
  Right right;
  std::string_view name;
};

constexpr auto names =
    std::to_array<Named>({{may_read, "read"}, {may_write, "write"}, {may_add, "add"}, {may_draw, "random"}});

}  // namespace

std::optional<uint8_t> parse_rights(std::string_view text) {
  if (is_word(text, "all")) return all_rights;
  if (is_word(text, "none")) return 0;
  uint8_t rights = 0;
  for (size_t start = 0; start <= text.size();) {
    const std::string_view word = text.substr(start, text.find(',', start) - start);
    const auto* named = std::ranges::find_if(names, [&](const Named& each) { return is_word(word, each.name); });
    if (named == names.end()) return std::nullopt;
    rights |= named->right;
    start += word.size() + 1;
  }
  return rights;
}

std::string format_rights(uint8_t rights) {
  if (rights == all_rights) return "all";
  std::string text;
  for (const auto& [right, name] : names) {
    if ((rights & right) != 0) text.append(text.empty() ? "" : ",").append(name);
  }
  return text.empty() ? "none" : text;
}

std::string denial(Right right, std::string_view keyspace) {
  return fmt::format("NOPERM this client lacks the right '{}' in keyspace '{}'", format_rights(right), keyspace);
}

}  // namespace sherd::dealer
