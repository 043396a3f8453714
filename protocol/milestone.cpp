#include "protocol/milestone.hpp"

namespace sherd {

bool is_fenced(const std::vector<std::string>& fences, const std::string& recovered_name) {
  return !fences.empty() && recovered_name < fences.back();
}

bool is_newcomer(const std::vector<std::string>& fences, const std::string& recovered_name) {
  return fences.empty() ? !recovered_name.empty() : recovered_name > fences.back();
}

}  // namespace sherd
