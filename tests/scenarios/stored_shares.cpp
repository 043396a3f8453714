#include "tests/scenarios/stored_shares.hpp"

#include <algorithm>

namespace sherd::sim {

bool await_caught_up(Simulation& simulation) {
  const bool caught_up = simulation.run_until(
      [&] {
        const Host* leader = simulation.leader();
        return leader != nullptr && std::ranges::all_of(simulation.hosts, [&](const Host& host) {
                 if (!host.running() || !host.member().votes() ||
                     leader->charter()->holder_of(host.member().folder) == nullptr)
                   return true;
                 return host.charter() != nullptr && host.charter()->epoch() == leader->charter()->epoch() &&
                        host.status().committed == leader->status().applied;
               });
      },
      60s);
  // Commit records reach the disk lazily.
  simulation.run_for(500ms);
  return caught_up;
}

std::string find_disagreement(Simulation& simulation) {
  std::vector<std::pair<const Member*, Page>> logs;
  unsigned threshold = 0;
  Slot floor;
  Slot committed;
  for (Host& host : simulation.hosts) {
    if (host.charter() == nullptr || !host.member().votes()) continue;
    threshold = host.charter()->cluster.threshold;
    logs.emplace_back(&host.member(), host.stored_log());
    floor = std::max(floor, logs.back().second.floor.slot);
    committed = std::max(committed, logs.back().second.committed);
  }
  if (committed == Slot{}) return "nothing is committed";

  for (Slot slot = floor + 1; slot <= committed; ++slot) {
    const EntryHeader* header = nullptr;
    std::vector<HeldShare> shares;
    for (const auto& [member, log] : logs) {
      const auto found =
          std::ranges::lower_bound(log.entries, slot, {}, [](const auto& each) { return each.header.slot(); });
      if (log.committed < slot || found == log.entries.end() || found->header.slot() != slot) {
        return fmt::format("{} lacks slot {}", member->name, slot.value);
      }
      const StoredEntry& entry = *found;
      if (header == nullptr) header = &entry.header;
      if (entry.header != *header) return fmt::format("{} has another entry in slot {}", member->name, slot.value);
      shares.push_back({member->x, entry.share});
    }
    if (header->secret_bytes == 0) continue;
    const auto dealing =
        Dealing::from_shares(header->scheme, threshold, header->secret_bytes, {shares.data(), threshold});
    for (const HeldShare& held : shares) {
      if (dealing->share_for(held.x).bytes != held.share.bytes) {
        return fmt::format("the share at x={} in slot {} is not on the others' polynomial", held.x, slot.value);
      }
    }
  }
  return {};
}

}  // namespace sherd::sim
