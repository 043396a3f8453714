// The log is a row of numbered files, the segments. All of a node's logs share them.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <tuple>

#include "base/limits.hpp"

namespace sherd {

/// Holds the largest batch of one entry.
inline constexpr size_t least_segment_bytes = 384 * KiB;
inline constexpr size_t greatest_segment_bytes = 256 * MiB;
/// What the index has bits for.
inline constexpr uint32_t greatest_segment_number = (1U << 26) - 1;

struct LogPosition {
  /// From 1.
  uint32_t segment = 0;
  uint32_t offset = 0;

  LogPosition operator+(size_t bytes) const { return {segment, static_cast<uint32_t>(offset + bytes)}; }
  LogPosition next_segment() const { return {segment + 1, 0}; }

  auto operator<=>(const LogPosition&) const = default;
  static auto fields(auto& self) { return std::tie(self.segment, self.offset); }
};

std::string segment_name(uint32_t segment);
/// Nothing if the file is not a segment.
std::optional<uint32_t> segment_number(const std::string& file);

}  // namespace sherd
