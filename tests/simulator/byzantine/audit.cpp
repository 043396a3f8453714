#include "tests/simulator/byzantine/audit.hpp"

#include "controlplane/journal_reader.hpp"
#include "protocol/byzantine/replay.hpp"

namespace sherd::byzantine::simulated {
namespace {

constexpr double share_audited = 0.005;

/// A vote counts for nothing once its slot is stable, or there is one in a later view.
template <typename Vote, typename Stored>
bool has_vote(const Replay& disk, const std::map<Slot, Stored>& stored, const Vote& vote) {
  if (vote.slot <= disk.stable.slot) return true;
  const auto found = stored.find(vote.slot);
  if (found == stored.end()) return false;
  return found->second.view == vote.view ? found->second.batch.digest() == vote.batch : found->second.view > vote.view;
}

bool backs(const Replay& disk, const Council&, const Prepare& vote) { return has_vote(disk, disk.accepted, vote); }
bool backs(const Replay& disk, const Council&, const Commit& vote) { return has_vote(disk, disk.prepared, vote); }
bool backs(const Replay& disk, const Council&, const ViewChange& change) { return disk.view >= change.view; }

bool backs(const Replay& disk, const Council& council, const Attestation& attestation) {
  return std::ranges::all_of(attestation.headers, [&](const Header& header) {
    const Deposited* held = disk.vault.find(header.id());
    return (held != nullptr && held->shares) || (disk.snapshot && disk.snapshot->is_spent(council, header));
  });
}

bool backs(const Replay& disk, const Council&, const Checkpoint& checkpoint) {
  Slot reached = disk.snapshot ? disk.snapshot->core.executed : Slot{};
  while (disk.executed.contains(reached + 1)) ++reached;
  return reached >= checkpoint.slot;
}

Replay read_journal(const sim::SimDisk& disk) {
  SeededRandomness random(0);
  sim::SimDisk copy(random);
  copy.copy_from(disk);
  LogReader reader(copy);
  Replay replay;
  replay_journal<Note>(reader, byzantine_log, copy.location(), replay);
  return replay;
}

}  // namespace

void audit(Fleet& fleet, const Machine& sender, const Consensus& message) {
  const auto check = [&](const auto& claim) {
    if constexpr (requires(const Replay& disk) { backs(disk, *fleet.council, claim); }) {
      if (!fleet.random.chance(share_audited)) return;
      fleet.record.count(Tally::disk_audits);
      if (!backs(read_journal(sender.disk), *fleet.council, claim))
        fleet.record.fail("durability", "{} sent a message of kind {} before its disk had the grounds for it",
                          sender.name, message.index());
    }
  };
  std::visit(check, message);
}

}  // namespace sherd::byzantine::simulated
