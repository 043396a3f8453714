#include "controlplane/log/segment.hpp"

#include <fmt/core.h>

#include <charconv>
#include <string_view>

namespace sherd {
namespace {

constexpr std::string_view prefix = "log-";

}  // namespace

std::string segment_name(uint32_t segment) { return fmt::format("{}{:010}", prefix, segment); }

std::optional<uint32_t> segment_number(const std::string& file) {
  if (!file.starts_with(prefix)) return std::nullopt;
  uint32_t segment = 0;
  std::from_chars(file.data() + prefix.size(), file.data() + file.size(), segment);
  if (file != segment_name(segment) || segment > greatest_segment_number) return std::nullopt;
  return segment;
}

}  // namespace sherd
