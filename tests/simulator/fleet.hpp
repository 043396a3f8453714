// The machines of one run. It polls only those that have something due, and gives each disk operation a latency, so
// that a crash finds writes under way.
#pragma once

#include <deque>

#include "tests/sim/simulation.hpp"
#include "tests/simulator/plan.hpp"
#include "tests/simulator/record.hpp"

namespace sherd::sim {

struct Machine {
  Host& host;
  /// Its disk has been corrupted or wiped, so nothing is expected of it any more but that it does no harm.
  bool damaged = false;
  bool failing_writes = false;
  bool disk_stalled = false;
  /// Part of a trusted site that was lost. It is `absent` unless that site returns.
  bool superseded = false;
  bool absent = false;

  Instant wake_at;
  Instant disk_done_at = never;
  /// It has been polled or stopped in this step.
  bool stirred = false;

  bool sound() const { return !damaged && !superseded; }
};

class Fleet {
 public:
  Fleet(const Plan& seed_plan, uint64_t seed, Record& run_record, bool verbose);

  Instant now() const { return simulation.clock.now(); }
  Machine& machine(HostId id) { return *by_id_.at(id); }
  Machine& add_recovered();

  void start(Machine& machine);
  void crash(Machine& machine);
  /// Moves the clock to the next thing due, at most to `latest`, and polls the machines concerned.
  void step(Instant latest);

  /// A line of the story that --verbose tells.
  template <typename... Args>
  void narrate(fmt::format_string<Args...> format, const Args&... args) {
    if (verbose_) tell(fmt::vformat(format, fmt::make_format_args(args...)));
  }

  const Plan& plan;
  Record& record;
  Simulation simulation;
  SeededRandomness& random = simulation.random;
  std::deque<Machine> machines;

 private:
  Machine& adopt(Host& host);
  Instant due(const Machine& machine) const;
  void poll(Machine& machine);
  void judge_stop(Machine& machine);
  void speak_as(const Host& host) const;
  void tell(const std::string& line) const;
  double elapsed_ms() const;

  bool verbose_;
  Instant began_ = now();
  std::array<Machine*, 256> by_id_{};
};

}  // namespace sherd::sim
