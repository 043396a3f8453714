// The longest common subsequence of two strings, 64 cells of the usual table at a time. Of several that are equally
// long it finds the one that Redis finds.
#pragma once

#include <string_view>
#include <vector>

namespace sherd::sidecar {

/// Bytes of the subsequence that are adjacent in both strings.
struct CommonRun {
  size_t in_first = 0;
  size_t in_second = 0;
  size_t size = 0;
};

/// The last run comes first. Refuses strings whose table would be too large.
std::vector<CommonRun> longest_common_subsequence(std::string_view first, std::string_view second);

}  // namespace sherd::sidecar
