// How a run checks itself. The voters' end recombines the shares that reached its logs, knowing nothing of what was
// sent, and the leader's end compares that with what it proposed.
#pragma once

#include <span>

#include "cli/line_rate/batch_source.hpp"
#include "cli/line_rate/diskless_log.hpp"
#include "cli/line_rate/measurement.hpp"

namespace sherd::line_rate {

struct Witness {
  uint8_t x = 0;
  const DisklessLog* log = nullptr;
};

/// Each sampled slot, from as many sets of `threshold` voters as it takes to use every voter's share.
std::vector<Recombined> recombine(std::span<const Witness> voters, unsigned threshold);

/// The evidence's rejects are those of both ends.
std::vector<Check> judge(const Workload& workload, const BatchSource& source, const Evidence& evidence);

/// The findings of those that failed. Empty if none did.
std::string failures_among(const std::vector<Check>& checks);

}  // namespace sherd::line_rate
