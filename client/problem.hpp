// An Error with the status that the application is to get.
#pragma once

#include "base/error.hpp"
#include "client/include/sherd.h"

namespace sherd::client {

class Problem : public Error {
 public:
  template <typename... Args>
  Problem(sherd_status status, fmt::format_string<Args...> format, Args&&... args)
      : Error(format, std::forward<Args>(args)...), status_(status) {}

  sherd_status status() const { return status_; }

 private:
  sherd_status status_;
};

}  // namespace sherd::client
