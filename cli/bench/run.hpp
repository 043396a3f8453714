// One finished run, and what follows from its counts: its rates, whether the load was sustained, and whether the
// figures show the generator rather than the server.
#pragma once

#include <string_view>

#include "cli/bench/plan.hpp"
#include "cli/bench/tally.hpp"

namespace sherd::cli::bench {

inline double seconds_of(Duration time) { return std::chrono::duration<double>(time).count(); }

/// Shares of the window, each for the thread in which it was largest.
struct Effort {
  /// On a processor.
  double cpu = 0;
  /// Not waiting for the server or the schedule: on a processor, or in line for one.
  double busy = 0;
  /// With a request due, and no connection that could take it.
  double held_back = 0;
};

enum class GeneratorLimit : uint8_t { none, cpu, contention, pipeline };

struct Run {
  Load load;
  unsigned connections = 0;
  /// When the ramp started, in seconds since 1970.
  double start_unix = 0;
  Tally tally;
  Effort effort;
  /// An interruption ended the window early.
  bool cut_short = false;

  Duration length() const { return tally.window.end - tally.window.begin; }
  double offered_per_second() const;
  double throughput_per_second() const;
  /// The share of the load that the responses fell short by, from 0 to 1.
  double shortfall() const;
  bool sustained() const;
  /// Whether ordinary delays at the window's edges are enough to decide sustained(). Telling only at a light load.
  bool window_too_short() const;
  /// The longest stretch of whole intervals in the window without a success.
  Duration longest_silence() const;
  GeneratorLimit generator_limit() const;
};

std::string_view name_of(GeneratorLimit limit);
/// What happened, and what to do about it.
std::string_view advice_for(GeneratorLimit limit);

}  // namespace sherd::cli::bench
