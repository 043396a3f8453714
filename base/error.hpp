// A failure of the world that stops a command or a node. Its text names the cause and, where there is one, the fix.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace sherd {

class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// The system's words for an errno value.
std::string describe_errno(int code);

}  // namespace sherd
