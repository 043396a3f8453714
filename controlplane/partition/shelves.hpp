// The partitioned log's files in a data folder: a record of its era, and a shelf for each era's journal. A node that
// has never taken part has none of them.
//
// A shelf is formatted before the folder records its era, so a voter whose shelf is gone does not start.
#pragma once

#include "controlplane/log/block_device.hpp"
#include "protocol/partition/holder.hpp"

namespace sherd::partition {

inline constexpr LogId partitioned_log{2};
inline constexpr const char* era_file = "partitioned";

/// Of two that are for later epochs than the log is in, the lower can no longer be activated.
struct Shelf {
  /// What every prefix starts with.
  static constexpr std::string_view family = "p";
  Epoch from;
  SeedId move;
  Epoch epoch;

  static Shelf of(const Era& era) { return {era.from, era.move, era.epoch()}; }
  std::string prefix() const;

  auto operator<=>(const Shelf&) const = default;
  static auto fields(auto& self) { return std::tie(self.from, self.move); }
};

// These block, and throw Error.

std::set<Shelf> list_shelves(BlockDevice& folder);
std::optional<Era> read_era(BlockDevice& folder);
void write_era(BlockDevice& folder, const Era& era);

struct StoredJournal {
  Holder holder;
  Ballot promised;
  /// Notes were lost, so that its votes are not all there.
  bool damaged = false;
  Slot last_slot;
  /// On disk, since the last checkpoint began.
  size_t bytes = 0;
  uint64_t progress = 0;
};

/// It writes nothing, and goes on past any damage. Nothing else may be using the shelf.
StoredJournal read_journal(BlockDevice& shelf, bool began_blank, uint64_t salt);

}  // namespace sherd::partition
