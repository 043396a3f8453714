// Where a dealer has its slow arithmetic done, so that other commands do not wait for it.
#pragma once

#include <functional>

namespace sherd::dealer {

class Worker {
 public:
  virtual ~Worker() = default;

  /// `work` may run on another thread, and after its poster is gone, so it owns all that it touches. The poster bounds
  /// how much waits.
  virtual void post(std::function<void()> work, std::function<void()> done) = 0;
  /// Runs `done` for the work that is finished, in order. True if there was any.
  virtual bool collect() = 0;
};

}  // namespace sherd::dealer
