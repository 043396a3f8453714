// What one seed's run leaves behind: how much it exercised, a hash of all that happened, and the first violation.
#pragma once

#include <fmt/core.h>

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/clock.hpp"

namespace sherd::sim {

// clang-format off
enum class Tally : uint8_t {
  writes, reads, stream_reads, uncertain, no_quorum, refused_for_space,
  campaigns, elections, slots, reproposals, filled_holes, void_entries, pieces, snapshots, fences,
  fast_forwards, repaired_entries, unknown_slots, links_keyed,
  crashes, interrupted_writes, pauses, partitions, resets, disk_stalls, full_disks, failed_writes, corruptions, wipes,
  site_losses, fenced_out, refused_folders,
  changes_begun, epochs, aborts, members_joined, members_left, new_thresholds, retirements, erasures, transfers,
  shares_checked, keyspaces_compared, disk_audits, salvages, replays,
  fast_commits, classic_commits, collisions, fallbacks, repaired_dealings, state_transfers, repairs, masks_checked,
  folds, evaluations, abandoned, checkpoints, moves, moves_given_up, late_beginnings, sweeps, purges,
  dealers_killed, three_delays, five_delays,
  count,
};
inline constexpr auto tally_names = std::to_array<std::string_view>({
  "writes", "reads", "stream reads", "uncertain", "no quorum", "refused for space",
  "campaigns", "elections", "slots", "re-proposals", "filled holes", "void entries", "pieces", "snapshots", "fences",
  "fast-forwards", "repaired entries", "unknown slots", "links keyed",
  "crashes", "interrupted writes", "pauses", "partitions", "resets", "disk stalls", "full disks", "failed writes",
  "corruptions", "wipes", "site losses", "fenced out", "refused folders",
  "changes begun", "epochs", "aborts", "members joined", "members left", "new thresholds", "retirements", "erasures",
  "transfers",
  "shares checked", "keyspaces compared", "disk audits", "salvages", "replays",
  "fast commits", "classic commits", "collisions", "fallbacks", "repaired dealings", "state transfers", "repairs",
  "masks checked",
  "folds", "evaluations", "abandoned", "checkpoints", "moves", "moves given up", "late beginnings", "sweeps", "purges",
  "dealers killed", "fast in 3 delays", "classic in 5 delays",
});
// clang-format on
static_assert(tally_names.size() == static_cast<size_t>(Tally::count));

/// A subject may number tallies of its own, from Tally::count up to this.
inline constexpr size_t most_tallies = 192;

/// The tallies that the seeds of one subject count, by number, and their names.
using Totals = std::vector<std::pair<size_t, std::string_view>>;
Totals sealed_totals();
Totals partitioned_totals();

class Record {
 public:
  template <typename Kind>
  void count(Kind tally, uint64_t amount = 1) {
    tallies.at(static_cast<size_t>(tally)) += amount;
  }
  void trace(ByteView bytes);

  /// It does not throw, because checks run underneath the nodes' own calls. The run ends at its next step.
  template <typename... Args>
  void fail(std::string_view check, fmt::format_string<Args...> format, const Args&... args) {
    if (!failed()) violation = std::string(check) + ": " + fmt::vformat(format, fmt::make_format_args(args...));
  }
  bool failed() const { return !violation.empty(); }

  std::array<uint64_t, most_tallies> tallies{};
  uint64_t trace_hash = 0;
  std::string violation;
};

}  // namespace sherd::sim
