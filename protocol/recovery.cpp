#include "protocol/recovery.hpp"

#include <algorithm>

namespace sherd {
namespace {

const StoredEntry* entry_at(const Page& page, Slot slot) {
  const auto found =
      std::ranges::lower_bound(page.entries, slot, {}, [](const StoredEntry& entry) { return entry.header.slot(); });
  return found != page.entries.end() && found->header.slot() == slot ? &*found : nullptr;
}

/// A damaged or compacted slot is unknown, never empty, so it withholds the voter's promise for that slot.
bool speaks_for(const Page& page, Slot slot) {
  return slot >= page.first && slot > page.floor.slot && (slot <= page.last || page.last >= page.highest) &&
         std::ranges::find(page.unknown, slot) == page.unknown.end();
}

/// Shares of one id combine whatever ballots they were accepted in, so all of them count.
Judgement collect(const EntryId& id, Verdict verdict, std::span<const Testimony> pages, unsigned threshold) {
  Judgement judgement;
  for (const Testimony& testimony : pages) {
    const StoredEntry* entry = entry_at(testimony.page, id.slot);
    if (entry == nullptr || entry->header.id != id) continue;
    if (judgement.shares.empty()) judgement.header = entry->header;
    if (entry->header != judgement.header) continue;
    judgement.shares.push_back({testimony.x, entry->share});
    judgement.holders.add(testimony.voter);
    if (judgement.shares.size() == threshold) {
      judgement.verdict = verdict;
      return judgement;
    }
  }
  return {};
}

const StoredEntry* known_chosen(Slot slot, std::span<const Testimony> pages) {
  for (const Testimony& testimony : pages) {
    if (const StoredEntry* entry = entry_at(testimony.page, slot); entry != nullptr && entry->chosen) return entry;
  }
  return nullptr;
}

bool reported_committed(Slot slot, std::span<const Testimony> pages) {
  return std::ranges::any_of(pages, [&](const Testimony& testimony) {
    return slot <= testimony.page.committed || slot <= testimony.page.floor.slot;
  });
}

}  // namespace

Judgement collect_chosen(const EntryId& id, std::span<const Testimony> pages, unsigned threshold) {
  return collect(id, Verdict::chosen, pages, threshold);
}

Judgement learn_slot(Slot slot, std::span<const Testimony> pages, unsigned threshold) {
  const StoredEntry* chosen = known_chosen(slot, pages);
  return chosen == nullptr ? Judgement{} : collect_chosen(chosen->header.id, pages, threshold);
}

Judgement recover_slot(Slot slot, const Ballot& ballot, std::span<const Testimony> pages, unsigned threshold,
                       const Quorums& quorums) {
  if (known_chosen(slot, pages) != nullptr) return learn_slot(slot, pages, threshold);

  NodeSet promisers;
  const StoredEntry* top = nullptr;
  Slot highest;
  for (const Testimony& testimony : pages) {
    if (testimony.page.promised != ballot || !speaks_for(testimony.page, slot)) continue;
    promisers.add(testimony.voter);
    highest = std::max(highest, testimony.page.highest);
    const StoredEntry* entry = entry_at(testimony.page, slot);
    if (entry != nullptr && (top == nullptr || entry->accepted > top->accepted)) top = entry;
  }
  if (!quorums.is_q1(promisers)) return {};

  // If anything was chosen, it is the entry at the highest ballot, and a Q1 holds t shares of it. So with fewer than
  // t, nothing was. An entry at a lower ballot is never taken, however many shares it has.
  if (top != nullptr) {
    Judgement adopted = collect(top->header.id, Verdict::adopt, pages, threshold);
    if (adopted.verdict == Verdict::adopt) return adopted;
  }
  if (reported_committed(slot, pages)) return {};
  return {.verdict = slot > highest ? Verdict::end : Verdict::free};
}

const Milestone* floor_covering(Slot slot, std::span<const Testimony> pages) {
  const auto highest = std::ranges::max_element(pages, {}, [](const Testimony& each) { return each.page.floor.slot; });
  return highest != pages.end() && slot <= highest->page.floor.slot ? &highest->page.floor : nullptr;
}

std::shared_ptr<const Dealing> rebuild_dealing(const Judgement& judgement, unsigned threshold) {
  const EntryHeader& header = judgement.header;
  if (header.secret_bytes == 0) return nullptr;
  return Dealing::from_shares(header.scheme, threshold, header.secret_bytes, judgement.shares);
}

}  // namespace sherd
