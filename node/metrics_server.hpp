// Serves /metrics, /livez and /readyz over HTTP, on threads of its own. Each request asks the control plane's thread,
// so a node whose loop is stuck is not live.
#pragma once

#include <functional>
#include <memory>

#include "base/address.hpp"
#include "base/event_loop.hpp"
#include "node/metrics.hpp"

namespace sherd {

/// The stage must be polled by `loop`, on whose thread `measure` is called. Throws an Error that names the address.
std::unique_ptr<Stage> serve_metrics(const Address& address, EventLoop& loop, std::function<Vitals()> measure);

}  // namespace sherd
