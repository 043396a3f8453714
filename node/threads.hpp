// A node's threads. A stage that is given a core gets a pinned thread that spins; the others share the main thread,
// which sleeps when idle.
#pragma once

#include <list>
#include <optional>

#include "base/event_loop.hpp"
#include "base/ring.hpp"

namespace sherd {

class Threads {
 public:
  explicit Threads(const Clock& clock) : clock_(clock), main_(clock) {}

  EventLoop& main() { return main_; }
  /// A new loop on that core, or the main one. Throws Error if this process may not run there.
  EventLoop& on(std::optional<unsigned> core);

  template <typename T>
  static void join(Ring<T>& ring, EventLoop& producer, EventLoop& consumer) {
    &producer != &consumer ? ring.connect(producer.doorbell(), consumer.doorbell()) : ring.disconnect();
  }

  /// Empties every loop of its stages, so that they can be placed and run again.
  void reset();
  /// Until the main loop is stopped, or a stage throws. All threads have ended when it returns or rethrows.
  void run();

 private:
  struct Pinned {
    Pinned(const Clock& clock, unsigned on_core) : loop(clock, EventLoop::Idling::spin), core(on_core) {}
    EventLoop loop;
    unsigned core;
  };

  const Clock& clock_;
  EventLoop main_;
  std::list<Pinned> pinned_;
};

}  // namespace sherd
