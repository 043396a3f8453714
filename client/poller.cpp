#include "client/poller.hpp"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <cerrno>

#include "base/error.hpp"

namespace sherd::client {

Descriptor opened(int number, const char* what) {
  if (number < 0) throw Error("cannot open {}: {}", what, describe_errno(errno));
  return Descriptor(number);
}

Poller::Poller()
    : epoll_(opened(epoll_create1(EPOLL_CLOEXEC), "an epoll descriptor")),
      timer_(opened(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "a timer")) {
  epoll_event event{.events = EPOLLIN};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, timer_.get(), &event) != 0) {
    throw Error("cannot watch a timer: {}", describe_errno(errno));
  }
}

void Poller::wait() const {
  epoll_event event{};
  epoll_wait(epoll_.get(), &event, 1, -1);
}

void Poller::set_alarm(Instant time, Instant now) {
  if (alarm_ > now && alarm_ <= time) return;
  alarm_ = time;
  // Setting the timer also silences it.
  itimerspec setting{};
  if (time != never) setting.it_value = {time.time_since_epoch() / 1s, (time.time_since_epoch() % 1s).count()};
  timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

Watch::Watch(const Poller& poller, int descriptor) : epoll_(poller.descriptor()), descriptor_(descriptor) {
  control(EPOLL_CTL_ADD);
}

Watch::~Watch() { epoll_ctl(epoll_, EPOLL_CTL_DEL, descriptor_, nullptr); }

void Watch::want_room(bool wanted) {
  if (std::exchange(wants_room_, wanted) != wanted) control(EPOLL_CTL_MOD);
}

void Watch::control(int operation) const {
  epoll_event event{.events = wants_room_ ? EPOLLIN | EPOLLOUT : EPOLLIN};
  if (epoll_ctl(epoll_, operation, descriptor_, &event) != 0) {
    throw Error("cannot watch a descriptor: {}", describe_errno(errno));
  }
}

}  // namespace sherd::client
