// A node's state in Prometheus's text format. docs/monitoring.md lists the series.
#pragma once

#include "protocol/control_messages.hpp"

namespace sherd {

struct Vitals {
  NodeStatus status;
  Details details;
  uint64_t latency_nanoseconds = 0;
};

std::string format_metrics(const Vitals& vitals);
/// Empty if the node is ready.
std::string reason_not_ready(const Vitals& vitals);

}  // namespace sherd
