// All that a benchmark found, and the three forms in which it is shown. docs/bench.md describes the JSON.
#pragma once

#include <string>
#include <vector>

#include "cli/bench/hardware.hpp"
#include "cli/bench/run.hpp"
#include "cli/bench/server_facts.hpp"
#include "cli/bench/target.hpp"

namespace sherd::cli::bench {

struct Capacity {
  size_t value_bytes = 0;
  /// Indexes into the report's runs: the highest load that was sustained, and the lowest that was not.
  std::optional<size_t> sustained;
  std::optional<size_t> unsustained;
  bool converged = false;
  /// As judged at the lightest load that was sustained.
  bool window_too_short = false;
};

struct Report {
  /// In UTC, as ISO 8601.
  std::string started;
  std::string note;
  Plan plan;
  Target target;
  ServerFacts server;
  Hardware hardware;
  std::string key_prefix;
  /// False if any may be left.
  bool keys_removed = true;
  bool interrupted = false;
  /// What ended the benchmark early, if not an interruption.
  std::string error;
  std::vector<Run> runs;
  std::vector<Capacity> capacities;

  /// If so, the server may take more than was found.
  bool generator_limited(const Capacity& capacity) const {
    return capacity.unsustained && runs[*capacity.unsustained].generator_limit() != GeneratorLimit::none;
  }
};

/// The points of a latency curve.
inline constexpr std::array curve_percents{1.0,  10.0, 25.0, 50.0, 75.0,  90.0,  95.0,
                                           98.0, 99.0, 99.5, 99.9, 99.95, 99.99, 99.999};

/// Such as "50 B, 2,000/s" or "1 KiB, closed 10x16".
std::string title_of(const Run& run);
/// A row of headings, and then one for each run.
std::vector<std::vector<std::string>> table_of(const Report& report);
/// Sentences on capacities, errors, and whatever makes the figures doubtful.
std::vector<std::string> findings_of(const Report& report);

std::string format_text(const Report& report);
std::string format_json(const Report& report);
/// One file that loads nothing, and runs no script.
std::string format_html(const Report& report);

}  // namespace sherd::cli::bench
