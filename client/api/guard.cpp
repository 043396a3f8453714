#include "client/api/guard.hpp"

#include <array>

namespace sherd::client {
namespace {

/// It needs no allocation and no destructor, so it works when memory is short and while the process exits.
thread_local std::array<char, 1024> last_error;

}  // namespace

sherd_status report(sherd_status status, std::string_view why) noexcept {
  last_error[why.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

}  // namespace sherd::client

const char* sherd_last_error() { return sherd::client::last_error.data(); }

const char* sherd_version() { return SHERD_VERSION; }

const char* sherd_status_name(sherd_status status) {
  constexpr std::array names{"ok",     "not found", "end",  "pending", "failed",   "uncertain", "error",
                             "denied", "invalid",   "busy", "fenced",  "position", "trimmed"};
  static_assert(names.size() == SHERD_TRIMMED + 1);
  const auto index = static_cast<size_t>(status);
  return index < names.size() ? names[index] : "unknown";
}
