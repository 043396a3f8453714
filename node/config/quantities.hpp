// Lengths of time and sizes as people write them: "250ms", "1.5 s", "512MiB".
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.hpp"

namespace sherd {

/// In us, ms, s, m (or min), h or d. The unit is required.
std::optional<Duration> parse_duration(std::string_view text);
/// In bytes, or B, KiB, MiB, GiB or TiB. "MB" and the like are refused: Redis reads them as binary, and others do not.
std::optional<size_t> parse_size(std::string_view text);

std::string format_duration(Duration duration);

}  // namespace sherd
