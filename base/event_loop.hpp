// One thread's loop over its stages. It sleeps in the kernel when they are idle, or spins if it has a core to itself.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "base/doorbell.hpp"
#include "base/stage.hpp"

namespace sherd {

class EventLoop {
 public:
  enum class Idling { sleep, spin };

  explicit EventLoop(const Clock& clock, Idling idling = Idling::sleep);

  void add(Stage& stage) { stages_.push_back(&stage); }
  /// Forgets the stages, and any stop(). Only while no thread runs it.
  void reset() {
    stages_.clear();
    stopping_ = false;
  }
  /// Polls the stages, then waits for at most `longest` if they had nothing to do.
  void turn(Duration longest);
  /// Turns until stop().
  void run();
  /// Safe from any thread.
  void stop();

  bool spins() const { return idling_ == Idling::spin; }
  Doorbell& doorbell() { return doorbell_; }

 private:
  friend class Watch;
  void wait(Duration timeout);

  const Clock& clock_;
  Idling idling_;
  Descriptor epoll_;
  Doorbell doorbell_;
  std::vector<Stage*> stages_;
  size_t watches_ = 0;
  std::atomic<bool> stopping_ = false;
};

/// Tells its owner that a descriptor is ready, so that a stage makes a system call only when there is work.
/// The callback runs between turns. It must only take note: it may not create or destroy a Watch.
class Watch {
 public:
  /// `events` are epoll's, EPOLLET included. The descriptor must outlive the watch.
  Watch(EventLoop& loop, int descriptor, uint32_t events, std::function<void(uint32_t events)> on_ready);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

 private:
  friend class EventLoop;
  EventLoop& loop_;
  int descriptor_;
  std::function<void(uint32_t)> on_ready_;
};

}  // namespace sherd
