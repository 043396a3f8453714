// One descriptor that is readable while a watched one is ready, or once the alarm's time has come.
#pragma once

#include "base/clock.hpp"
#include "base/descriptor.hpp"

namespace sherd::client {

class Poller {
 public:
  Poller();

  int descriptor() const { return epoll_.get(); }
  /// May return early. It alone may run beside the other functions.
  void wait() const;
  /// It may ring sooner: most calls then leave the timer as it is, and save a system call.
  void set_alarm(Instant time, Instant now);

 private:
  Descriptor epoll_;
  Descriptor timer_;
  Instant alarm_ = never;
};

/// Has a poller watch a descriptor, for input and perhaps for room to write. A child process may hold a copy of the
/// descriptor, so closing that would not end the watch.
class Watch {
 public:
  Watch(const Poller& poller, int descriptor);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  void want_room(bool wanted);

 private:
  void control(int operation) const;

  int epoll_;
  int descriptor_;
  bool wants_room_ = false;
};

/// Throws an Error that names `what` and errno, if `number` is negative.
Descriptor opened(int number, const char* what);

}  // namespace sherd::client
