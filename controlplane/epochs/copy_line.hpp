// The control plane's end of the rings through which the sidecar copies out its state, one copy at a time.
#pragma once

#include <deque>

#include "protocol/sidecar_messages.hpp"

namespace sherd {

class CopyLine {
 public:
  /// Clients are never kept waiting for longer than this by a copy that makes no headway.
  static constexpr Duration longest_stall = 700ms;

  explicit CopyLine(SidecarRings& rings) : rings_(rings) {}

  void begin(const BeginCopy& begin) {
    ++copy_;
    granted_ = {};
    order(begin);
  }
  void order(decltype(CopyOrder::body) body) { waiting_.push_back({copy_, std::move(body)}); }
  /// Skipped while orders wait: a later one says more.
  void grant(const CopyCredit& credit) {
    const bool same = credit.steps_below == granted_.steps_below && credit.clients_below == granted_.clients_below;
    if (!same && waiting_.empty()) order(granted_ = credit);
  }

  /// Of the latest copy.
  std::optional<CopyEvent> next_event() {
    std::optional<CopyEvent> event = rings_.copy_events.pop();
    while (event && event->copy != copy_) event = rings_.copy_events.pop();
    return event;
  }

  bool flush() {
    const size_t before = waiting_.size();
    while (!waiting_.empty() && rings_.copy_orders.try_push(std::move(waiting_.front()))) waiting_.pop_front();
    return waiting_.size() != before;
  }

  uint64_t state_bytes() const { return rings_.gauges.memory_bytes.get(); }

 private:
  SidecarRings& rings_;
  uint64_t copy_ = 0;
  CopyCredit granted_;
  std::deque<CopyOrder> waiting_;
};

}  // namespace sherd
