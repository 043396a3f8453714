#include "cli/bench/tally.hpp"

#include <algorithm>
#include <numeric>

namespace sherd::cli::bench {

Instant Window::edge_after(Instant time) const {
  return std::min(start + ((time - start) / interval + 1) * interval, time < begin ? begin : end);
}

void Interval::add(const Interval& other) {
  offered += other.offered;
  succeeded += other.succeeded;
  failed += other.failed;
  latency_sum_ns += other.latency_sum_ns;
  worst_latency = std::max(worst_latency, other.worst_latency);
}

Interval& Tally::at(Instant time) {
  const size_t index = (std::clamp(time, window.start, window.deadline) - window.start) / window.interval;
  if (index >= timeline.size()) timeline.resize(index + 1);
  return timeline[index];
}

void Tally::offer(Instant due) {
  ++at(due).offered;
  if (window.holds(due)) ++offered;
}

void Tally::succeed(Request request, Instant now) {
  const Duration waited = now - request.due;
  Interval& interval = at(now);
  ++interval.succeeded;
  interval.latency_sum_ns += static_cast<double>(waited.count());
  interval.worst_latency = std::max(interval.worst_latency, waited);
  if (all_succeeded++ == 0 || waited < least_latency) least_latency = waited;
  if (window.holds(now)) ++responses;
  if (window.holds(request.due)) (request.read ? reads : writes).record(waited);
}

void Tally::fail(Request request, Failure failure, std::string_view why, Instant now) {
  ++at(now).failed;
  ++all_failed;
  if (first_error.empty()) first_error = why;
  if (!request.read && failure != Failure::noquorum && failure != Failure::other) ++doubtful_writes;
  if (window.holds(request.due)) ++failures[static_cast<size_t>(failure)];
}

void Tally::forgo(Instant due, uint64_t count) {
  at(due).offered += count;
  if (!window.holds(due)) return;
  offered += count;
  failures[static_cast<size_t>(Failure::unsent)] += count;
}

void Tally::merge(const Tally& other) {
  // Threads notice an interruption at slightly different times.
  const Instant end = std::max(window.end, other.window.end);
  window = other.window;
  window.end = end;
  offered += other.offered;
  responses += other.responses;
  for (size_t kind = 0; kind < failures.size(); ++kind) failures[kind] += other.failures[kind];
  reads.merge(other.reads);
  writes.merge(other.writes);
  send_lag.merge(other.send_lag);
  timeline.resize(std::max(timeline.size(), other.timeline.size()));
  for (size_t index = 0; index < other.timeline.size(); ++index) timeline[index].add(other.timeline[index]);
  if (other.all_succeeded != 0 && (all_succeeded == 0 || other.least_latency < least_latency)) {
    least_latency = other.least_latency;
  }
  all_succeeded += other.all_succeeded;
  all_failed += other.all_failed;
  disconnects += other.disconnects;
  doubtful_writes += other.doubtful_writes;
  if (first_error.empty()) first_error = other.first_error;
}

uint64_t Tally::failed() const { return std::accumulate(failures.begin(), failures.end(), uint64_t{0}); }

Histogram Tally::latency() const {
  Histogram all = reads;
  all.merge(writes);
  return all;
}

}  // namespace sherd::cli::bench
