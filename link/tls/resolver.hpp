// Host names, looked up with the system's resolver.
#pragma once

#include <memory>

#include "base/event_loop.hpp"
#include "link/stream.hpp"

namespace sherd {

/// Blocks. Of several addresses it prefers IPv4, so that all of a cluster's hosts choose alike. Throws Error.
Address resolve(const Endpoint& endpoint);

/// As connect_tcp. A name is looked up on another thread, and the answer is kept for a few seconds.
std::unique_ptr<Stream> dial_tcp(const Endpoint& to, EventLoop& loop);

}  // namespace sherd
