#include "tests/simulator/record.hpp"

#include <xxhash.h>

#include <algorithm>

namespace sherd::sim {
namespace {

Totals totals_of(bool partitioned) {
  using enum Tally;
  constexpr std::array of_both{
      writes,         reads,        uncertain,          no_quorum,      campaigns,          slots,
      fences,         crashes,      interrupted_writes, pauses,         partitions,         resets,
      disk_stalls,    full_disks,   failed_writes,      corruptions,    site_losses,        epochs,
      members_joined, members_left, new_thresholds,     shares_checked, keyspaces_compared, disk_audits,
      replays};
  Totals totals;
  for (size_t number = 0; number < tally_names.size(); ++number) {
    const auto tally = static_cast<Tally>(number);
    if ((tally >= fast_commits) == partitioned || std::ranges::count(of_both, tally) != 0)
      totals.emplace_back(number, tally_names.at(number));
  }
  return totals;
}

}  // namespace

Totals sealed_totals() { return totals_of(false); }
Totals partitioned_totals() { return totals_of(true); }

void Record::trace(ByteView bytes) {
  trace_hash = XXH3_64bits(bytes.data(), bytes.size()) + trace_hash * 0x100000001b3;
}

}  // namespace sherd::sim
