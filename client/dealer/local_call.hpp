// What a command that needs no node works with.
#pragma once

#include <functional>

#include "client/dealer/order.hpp"
#include "client/dealer/settings.hpp"

namespace sherd::dealer {

struct Caller {
  uint64_t id = 0;
  bool authenticated = false;
  resp::Version version = resp::Version::resp2;
  std::string name;
};

/// Gives lines for INFO.
using Describe = std::function<std::string()>;

struct LocalCall {
  Arguments arguments;
  resp::ReplyWriter& reply;
  Caller& caller;
  const Settings& settings;
  const Describe& describe;
};

}  // namespace sherd::dealer
