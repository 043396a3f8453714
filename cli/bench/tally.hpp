// What became of a run's requests. One counts if it was due inside the window, whenever it ends, so that once a run has
// drained, `offered` is `succeeded()` plus `failed()`. The timeline also covers the ramp and the drain.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "cli/bench/histogram.hpp"

namespace sherd::cli::bench {

struct Request {
  /// When it was scheduled, which may be long before it could be sent.
  Instant due;
  bool read = false;
};

enum class Failure : uint8_t { noquorum, uncertain, other, dropped, unanswered, unsent };
inline constexpr std::array<std::string_view, 6> failure_names{"noquorum", "uncertain",  "other",
                                                               "dropped",  "unanswered", "unsent"};

struct Window {
  /// The ramp starts, the window begins, the window ends, and the drain is given up.
  Instant start;
  Instant begin;
  Instant end;
  Instant deadline;
  Duration interval = 1s;

  bool holds(Instant time) const { return time >= begin && time < end; }
  /// The first time after `time` at which an interval or the window begins, or the window ends.
  Instant edge_after(Instant time) const;
};

struct Interval {
  /// By when they were due. The rest go by when they ended.
  uint64_t offered = 0;
  uint64_t succeeded = 0;
  uint64_t failed = 0;
  double latency_sum_ns = 0;
  Duration worst_latency{};

  void add(const Interval& other);
};

struct Tally {
  Window window;
  uint64_t offered = 0;
  /// Successes that arrived inside the window, whenever they were due.
  uint64_t responses = 0;
  std::array<uint64_t, failure_names.size()> failures{};
  Histogram reads;
  Histogram writes;
  /// How late the generator sent requests that nothing but itself held back.
  Histogram send_lag;
  std::vector<Interval> timeline;

  /// These cover the ramp and the drain too.
  uint64_t all_succeeded = 0;
  uint64_t all_failed = 0;
  uint64_t disconnects = 0;
  /// Writes that the server may yet apply.
  uint64_t doubtful_writes = 0;
  /// Zero until a request succeeds.
  Duration least_latency{};
  std::string first_error;

  void offer(Instant due);
  void succeed(Request request, Instant now);
  void fail(Request request, Failure failure, std::string_view why, Instant now);
  /// Requests that were never sent, all due between `due` and the next edge.
  void forgo(Instant due, uint64_t count);
  /// Another thread's part of the same run.
  void merge(const Tally& other);

  uint64_t succeeded() const { return reads.count() + writes.count(); }
  uint64_t failed() const;
  Histogram latency() const;
  /// The interval that holds `time`. The timeline grows to reach it, but not past the deadline.
  Interval& at(Instant time);
};

}  // namespace sherd::cli::bench
