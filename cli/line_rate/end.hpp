// One of the two ends of a run. They meet only through their ports, whether they share a thread or not even a host.
#pragma once

#include <atomic>
#include <string>

#include "base/stage.hpp"

namespace sherd::line_rate {

class End : public Stage {
 public:
  /// Makes it give up. Safe from any thread.
  void interrupt() { interrupted_ = true; }
  /// From then on it does not touch its port. Only from its own thread, or once that has ended.
  bool finished() const { return finished_; }
  /// Why the run came to nothing, or failed its checks. Empty if it passed.
  const std::string& failure() const { return failure_; }

 protected:
  std::atomic<bool> interrupted_ = false;
  bool finished_ = false;
  std::string failure_;
};

}  // namespace sherd::line_rate
