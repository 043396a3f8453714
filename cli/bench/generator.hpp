// One thread's share of a run: its connections, its part of the load, and its tally. It sleeps whenever it has nothing
// to do, since it may share its cores with the server.
#pragma once

#include <atomic>
#include <deque>

#include "cli/bench/arrivals.hpp"
#include "cli/bench/connection.hpp"
#include "cli/bench/run.hpp"

namespace sherd::cli::bench {

class Generator {
 public:
  /// `thread` counts from zero. The workload and the endpoints must outlive it.
  Generator(const Plan& plan, const Load& load, const Workload& workload, std::span<const Endpoint> endpoints,
            unsigned thread);

  /// Returns once every connection is ready, or on an interruption. Throws an Error if that takes too long.
  void connect();
  /// Ramps, measures and drains. An interruption ends the window early.
  void run(const Window& window);

  /// Any thread may ask for these during run().
  uint64_t succeeded_so_far() const { return succeeded_so_far_; }
  uint64_t failed_so_far() const { return failed_so_far_; }

  const Tally& tally() const { return context_.tally; }
  const Effort& effort() const { return effort_; }

 private:
  struct Times {
    Instant wall;
    Duration cpu;
    Duration queued;
    Duration waited;
    Duration held_back;
  };

  Instant next_due() const { return context_.tally.window.start + arrivals_->next(); }
  bool has_more_to_send(Instant now) const;
  /// Both return when they next have work, if no reply comes first.
  Instant refill();
  Instant send_due(Instant now);
  Connection* next_with_room();
  void issue(Connection& connection, Instant due, Instant now);
  void tend(Instant now);
  void wait(Instant until);
  void watch_effort(Instant now);
  void write_off(Instant now);

  SystemClock clock_;
  unsigned read_percent_;
  Connection::Context context_;
  std::deque<Connection> connections_;
  Dice dice_;
  /// Nothing in a closed loop.
  std::optional<Arrivals> arrivals_;
  size_t turn_ = 0;
  bool stopping_ = false;
  Instant next_tending_{};
  Instant next_batch_{};

  /// A request is due and no connection has room. Lateness up to `released_` was not the generator's doing.
  bool held_ = false;
  Instant released_{};
  Duration waited_{};
  Duration held_back_{};
  std::optional<Times> at_begin_;
  bool effort_known_ = false;
  Effort effort_;

  std::atomic<uint64_t> succeeded_so_far_ = 0;
  std::atomic<uint64_t> failed_so_far_ = 0;
};

}  // namespace sherd::cli::bench
