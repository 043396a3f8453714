// Wakes a sleeping thread from another one. Ringing costs no system call while the thread is awake.
#pragma once

#include <sys/eventfd.h>

#include <atomic>

#include "base/assert.hpp"
#include "base/descriptor.hpp"

namespace sherd {

class Doorbell {
 public:
  Doorbell() : event_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) { SHERD_ASSERT(event_); }

  /// Call after publishing the work.
  void ring() {
    if (state_.exchange(State::rung) == State::asleep) eventfd_write(event_.get(), 1);
  }

  /// The owner calls this before it looks for work...
  void listen() { state_.exchange(State::awake); }
  /// ...and this when it found none. False if the bell has rung in between.
  bool fall_asleep() {
    State expected = State::awake;
    return state_.compare_exchange_strong(expected, State::asleep);
  }

  int descriptor() const { return event_.get(); }

 private:
  enum class State { awake, rung, asleep };
  Descriptor event_;
  std::atomic<State> state_ = State::awake;
};

}  // namespace sherd
