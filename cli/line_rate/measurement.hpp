// What a finished run counted. It starts and ends with nothing in flight, so every count covers the same batches.
#pragma once

#include <string>
#include <vector>

#include "cli/line_rate/tally.hpp"

namespace sherd::line_rate {

struct Check {
  std::string name;
  bool passed = false;
  /// What was found, either way.
  std::string finding;
};

struct Measurement {
  /// Committed, and logged by every voter.
  uint64_t batches = 0;
  uint64_t ramp_batches = 0;
  Tally leader;
  /// Of all the far voters together.
  Tally voters;
  std::vector<Check> checks;
};

}  // namespace sherd::line_rate
