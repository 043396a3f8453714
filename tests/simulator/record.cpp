#include "tests/simulator/record.hpp"

#include <xxhash.h>

#include <algorithm>

namespace sherd::sim {

bool concerns(Tally tally, Subject subject) {
  using enum Tally;
  constexpr std::array of_both{
      writes,         reads,        uncertain,          no_quorum,      campaigns,          slots,
      fences,         crashes,      interrupted_writes, pauses,         partitions,         resets,
      disk_stalls,    full_disks,   failed_writes,      corruptions,    site_losses,        epochs,
      members_joined, members_left, new_thresholds,     shares_checked, keyspaces_compared, disk_audits,
      replays};
  return (tally >= fast_commits) == (subject == Subject::partitioned_log) || std::ranges::count(of_both, tally) != 0;
}

void Record::trace(ByteView bytes) {
  trace_hash = XXH3_64bits(bytes.data(), bytes.size()) + trace_hash * 0x100000001b3;
}

}  // namespace sherd::sim
