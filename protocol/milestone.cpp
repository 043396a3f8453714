#include "protocol/milestone.hpp"

#include <algorithm>

namespace sherd {

bool is_fenced(const std::vector<std::string>& fences, const std::string& recovered_name) {
  if (fences.empty() || fences.back() == recovered_name) return false;
  return recovered_name.empty() || std::ranges::find(fences, recovered_name) != fences.end();
}

}  // namespace sherd
