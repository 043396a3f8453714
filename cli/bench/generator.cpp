#include "cli/bench/generator.hpp"

#include <sys/epoll.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <fstream>

#include "base/error.hpp"
#include "cli/bench/interrupts.hpp"

namespace sherd::cli::bench {
namespace {

constexpr Duration tending_period = 10ms;
constexpr Duration least_time_to_connect = 10s;
/// Arrivals closer than this leave together. A system call for each would take a whole core from the server.
constexpr Duration batch_period = 50us;

Duration thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

/// How long this thread has been ready to run but without a core. Zero if the kernel does not keep count.
Duration thread_queue_time() {
  int64_t running = 0;
  int64_t queueing = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running >> queueing;
  return Duration(queueing);
}

}  // namespace

Generator::Generator(const Plan& plan, const Load& load, const Workload& workload, std::span<const Endpoint> endpoints,
                     unsigned thread)
    : read_percent_(plan.read_percent),
      context_{endpoints, workload, load.pipeline, plan.timeout, Descriptor(epoll_create1(EPOLL_CLOEXEC))},
      dice_(uint64_t{plan.seed} * most_threads + thread) {
  if (!context_.poller) throw Error("cannot make an epoll instance: {}", describe_errno(errno));
  for (unsigned index = thread; index < plan.connections; index += plan.threads) connections_.emplace_back(context_);
  if (!load.rate) return;
  const double share = static_cast<double>(connections_.size()) / plan.connections;
  // The ramp's second half is at the full rate, so that the queues have settled when the window begins.
  arrivals_.emplace(*load.rate * share, plan.ramp / 2, dice_());
}

void Generator::connect() {
  const Instant deadline = clock_.now() + std::max(context_.timeout, least_time_to_connect);
  while (urgency() == Urgency::none) {
    const auto waiting = std::ranges::find_if_not(connections_, &Connection::ready);
    if (waiting == connections_.end()) return;
    const Instant now = clock_.now();
    if (now >= deadline) {
      throw Error("cannot open every connection: {}. If the server is up, lower --connections", waiting->problem());
    }
    tend(now);
    wait(next_tending_);
  }
}

void Generator::run(const Window& planned) {
  // By default the kernel may end each sleep 50 us late, which would count as latency.
  prctl(PR_SET_TIMERSLACK, 1UL);
  context_.tally = {.window = planned};
  Window& window = context_.tally.window;
  for (;;) {
    const Instant now = clock_.now();
    if (urgency() != Urgency::none && !std::exchange(stopping_, true)) {
      window.end = std::clamp(now, window.begin, window.end);
      window.deadline = std::min(window.deadline, now + context_.timeout);
    }
    watch_effort(now);
    tend(now);
    const bool sending = has_more_to_send(now);
    const bool over = !sending && (stopping_ || now >= window.end);
    if ((over && std::ranges::all_of(connections_, &Connection::idle)) || now >= window.deadline ||
        urgency() == Urgency::abandon) {
      return write_off(now);
    }
    Instant wake = never;
    if (sending) wake = arrivals_ ? send_due(now) : refill();
    wait(std::min(wake, next_tending_));
  }
}

bool Generator::has_more_to_send(Instant now) const {
  const Window& window = context_.tally.window;
  if (stopping_) return false;
  // A backlog may use the first half of the drain, which leaves the second for its replies.
  return arrivals_ ? next_due() < window.end && now < window.end + context_.timeout / 2 : now < window.end;
}

Instant Generator::refill() {
  Instant wake = never;
  for (Connection& connection : connections_) {
    if (!connection.has_room()) continue;
    const Instant now = clock_.now();
    if (now >= context_.tally.window.end) return now;
    while (connection.has_room()) issue(connection, now, now);
    connection.flush(now);
    if (connection.has_room()) wake = now;
  }
  return wake;
}

Instant Generator::send_due(Instant now) {
  if (now < next_batch_) return std::max(next_batch_, next_due());
  Tally& tally = context_.tally;
  const Instant horizon = std::min(now, tally.window.end - 1ns);
  for (size_t batches = 0; next_due() <= horizon; ++batches) {
    // However long the backlog, replies must be read too.
    if (batches == connections_.size()) return now;
    Connection* connection = next_with_room();
    if (std::exchange(held_, connection == nullptr)) released_ = now;
    if (connection == nullptr) return never;
    for (Instant due = next_due(); due <= horizon && connection->has_room(); due = next_due()) {
      if (tally.window.holds(due)) tally.send_lag.record(now - std::max(due, released_));
      issue(*connection, due, now);
      arrivals_->advance();
    }
    connection->flush(now);
    if (next_due() > horizon) next_batch_ = horizon + batch_period;
    now = clock_.now();
  }
  return std::max(next_batch_, next_due());
}

Connection* Generator::next_with_room() {
  for (size_t tried = 0; tried < connections_.size(); ++tried) {
    turn_ = (turn_ + 1) % connections_.size();
    if (connections_[turn_].has_room()) return &connections_[turn_];
  }
  return nullptr;
}

void Generator::issue(Connection& connection, Instant due, Instant now) {
  context_.tally.offer(due);
  const bool read = dice_.below(100) < read_percent_;
  connection.add({due, read}, dice_.below(context_.workload.keys().count()), now);
}

void Generator::tend(Instant now) {
  if (now < next_tending_) return;
  next_tending_ = now + tending_period;
  for (Connection& connection : connections_) connection.tend(now);
  succeeded_so_far_ = context_.tally.all_succeeded;
  failed_so_far_ = context_.tally.all_failed;
}

void Generator::wait(Instant until) {
  std::array<epoll_event, 256> events;
  const Instant before = clock_.now();
  const Duration longest = std::max(until - before, Duration{});
  const timespec limit{.tv_sec = longest / 1s, .tv_nsec = (longest % 1s).count()};
  const int count = epoll_pwait2(context_.poller.get(), events.data(), events.size(), &limit, nullptr);
  if (count < 0 && errno != EINTR) {
    throw Error("cannot wait for replies: {}. This needs epoll_pwait2, from Linux 5.11", describe_errno(errno));
  }
  const Duration waited = clock_.now() - before;
  if (longest > 0s) waited_ += waited;
  if (held_) held_back_ += waited;
  for (int index = 0; index < count; ++index) {
    static_cast<Connection*>(events[index].data.ptr)->on_events(events[index].events);
  }
}

void Generator::watch_effort(Instant now) {
  const Window& window = context_.tally.window;
  if (!at_begin_) {
    if (now >= window.begin) at_begin_ = {now, thread_cpu_time(), thread_queue_time(), waited_, held_back_};
    return;
  }
  if (now < window.end || std::exchange(effort_known_, true)) return;
  const auto share = [&](Duration part) { return std::min(1.0, seconds_of(part) / seconds_of(now - at_begin_->wall)); };
  effort_.cpu = share(thread_cpu_time() - at_begin_->cpu);
  // The first misses time stolen by a hypervisor or a quota, and the second the wait for a core on waking.
  effort_.busy = std::max(std::min(1.0, effort_.cpu + share(thread_queue_time() - at_begin_->queued)),
                          1 - share(waited_ - at_begin_->waited));
  effort_.held_back = share(held_back_ - at_begin_->held_back);
}

void Generator::write_off(Instant now) {
  Tally& tally = context_.tally;
  for (Connection& connection : connections_) {
    if (!connection.idle()) connection.give_up(Failure::unanswered, "no reply by the end of the drain", now);
  }
  // Stopped during the ramp, a run has an empty window that still lies ahead.
  const Instant end = std::min(tally.window.end, now);
  while (arrivals_ && next_due() < end) {
    const Instant due = next_due();
    tally.forgo(due, arrivals_->skip_to(std::min(tally.window.edge_after(due), end) - tally.window.start));
  }
  // So that the timeline shows an outage that lasts to the end.
  tally.at(end - 1ns);
}

}  // namespace sherd::cli::bench
