// All that one end has counted up to some moment. A run's figures come from the difference between two of them.
#pragma once

#include <tuple>
#include <vector>

#include "cli/line_rate/stopwatch.hpp"

namespace sherd::line_rate {

/// The dataplanes' datagrams in one direction. The harness's own are left out.
struct Traffic {
  uint64_t packets = 0;
  /// Of UDP payload.
  uint64_t bytes = 0;
  /// The packets that carry part of an entry.
  uint64_t fragments = 0;

  static auto fields(auto& self) { return std::tie(self.packets, self.bytes, self.fragments); }
};

struct PortCounts {
  Traffic sent;
  Traffic received;
  /// Fragments among those sent that had been sent before.
  uint64_t repeats = 0;
  /// Datagrams that were for nobody at this end.
  uint64_t strays = 0;

  static auto fields(auto& self) { return std::tie(self.sent, self.received, self.repeats, self.strays); }
};

struct Tally {
  /// This end's own clocks.
  uint64_t clock_nanoseconds = 0;
  uint64_t clock_cycles = 0;
  /// How long its thread was ready to run while something else had the core.
  uint64_t displaced_nanoseconds = 0;
  /// By Step.
  std::vector<uint64_t> cycles = std::vector<uint64_t>(step_count);
  std::vector<uint64_t> laps = std::vector<uint64_t>(step_count);
  uint64_t cycles_per_lap = 0;
  /// Dealing on other cores.
  uint64_t worker_cycles = 0;
  PortCounts port;

  /// On the thread that `watch` times.
  static Tally take(const Stopwatch& watch, uint64_t cycles_per_lap, const PortCounts& port);
  Tally since(const Tally& earlier) const;
  /// For one that has come over the wire.
  bool well_formed() const { return cycles.size() == step_count && laps.size() == step_count; }

  static auto fields(auto& self) {
    return std::tie(self.clock_nanoseconds, self.clock_cycles, self.displaced_nanoseconds, self.cycles, self.laps,
                    self.cycles_per_lap, self.worker_cycles, self.port);
  }
};

}  // namespace sherd::line_rate
