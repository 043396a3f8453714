#include "base/event_loop.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>

#include "base/error.hpp"

namespace sherd {
namespace {

/// Stages on one loop feed each other, so a turn goes round a few times before it asks the kernel for news.
constexpr int rounds_per_turn = 4;

int wait_for_events(int epoll, std::span<epoll_event> events, Duration timeout) {
  // epoll_pwait2 has a finer time-out, but old kernels and some sandboxes lack it.
  static std::atomic<bool> precise = true;
  const int capacity = static_cast<int>(events.size());
  if (precise.load(std::memory_order_relaxed)) {
    const timespec limit{.tv_sec = timeout / 1s, .tv_nsec = (timeout % 1s).count()};
    const int count = epoll_pwait2(epoll, events.data(), capacity, &limit, nullptr);
    if (count >= 0 || (errno != ENOSYS && errno != EPERM)) return count;
    precise = false;
  }
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
  return epoll_wait(epoll, events.data(), capacity, static_cast<int>(milliseconds));
}

}  // namespace

EventLoop::EventLoop(const Clock& clock, Idling idling)
    : clock_(clock), idling_(idling), epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  // Edge-triggered, so the counter never needs reading.
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.ptr = nullptr}};
  if (!epoll_ || epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, doorbell_.descriptor(), &event) != 0) {
    throw Error("cannot create an event loop: {}", describe_errno(errno));
  }
}

void EventLoop::turn(Duration longest) {
  doorbell_.listen();
  const Instant now = clock_.now();
  bool worked = true;
  for (int round = 0; worked && round < rounds_per_turn; ++round) {
    worked = false;
    for (Stage* stage : stages_) worked |= stage->poll(now);
  }
  if (worked || spins() || stopping_ || !doorbell_.fall_asleep()) {
    if (watches_ != 0) wait(0s);
    return;
  }
  Instant wake = now + longest;
  for (const Stage* stage : stages_) wake = std::min(wake, stage->deadline());
  wait(std::max(wake, now) - now);
}

void EventLoop::run() {
  while (!stopping_) turn(1min);
}

void EventLoop::stop() {
  stopping_ = true;
  doorbell_.ring();
}

void EventLoop::wait(Duration timeout) {
  std::array<epoll_event, 256> events;
  const int count = wait_for_events(epoll_.get(), events, timeout);
  if (count < 0 && errno != EINTR) throw Error("cannot wait for events: {}", describe_errno(errno));
  for (int index = 0; index < count; ++index) {
    const epoll_event& event = events[static_cast<size_t>(index)];
    if (event.data.ptr != nullptr) static_cast<Watch*>(event.data.ptr)->on_ready_(event.events);
  }
}

Watch::Watch(EventLoop& loop, int descriptor, uint32_t events, std::function<void(uint32_t)> on_ready)
    : loop_(loop), descriptor_(descriptor), on_ready_(std::move(on_ready)) {
  epoll_event event{.events = events, .data = {.ptr = this}};
  if (epoll_ctl(loop_.epoll_.get(), EPOLL_CTL_ADD, descriptor_, &event) != 0) {
    throw Error("cannot watch a descriptor: {}", describe_errno(errno));
  }
  ++loop_.watches_;
}

Watch::~Watch() {
  epoll_ctl(loop_.epoll_.get(), EPOLL_CTL_DEL, descriptor_, nullptr);
  --loop_.watches_;
}

}  // namespace sherd
