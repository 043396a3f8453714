#include "controlplane/journal_reader.hpp"

#include <algorithm>

namespace sherd {

JournalExtent read_groups(LogReader& reader, LogId log, const std::function<void(ByteView)>& on_group,
                          const std::function<void()>& on_loss) {
  std::optional<Buffer> group;
  const auto lose = [&] {
    group.reset();
    on_loss();
  };
  const auto take = [&](const StoredEntry& entry) {
    const EntryKind kind = entry.header.kind;
    if (kind == EntryKind::change || kind == EntryKind::first_piece) group.emplace();
    if (!group) return;
    group->append(entry.share.bytes.view());
    if (kind != EntryKind::change && kind != EntryKind::last_piece) return;
    on_group(group->view());
    group.reset();
  };

  JournalExtent extent{reader.recovered(log).floor.slot};
  Slot& last = extent.last_slot;
  for (Slot highest(UINT64_MAX); last < highest;) {
    const Page page = reader.read(log, last + 1, last + limits::page_slots);
    highest = page.highest;
    for (const StoredEntry& entry : page.entries) {
      if (entry.header.slot() != last + 1) lose();
      last = entry.header.slot();
      extent.bytes += round_up_to_block(entry.share.bytes.size());
      take(entry);
    }
    if (const Slot end = std::min(page.last, highest); last < end) {
      lose();
      last = end;
    }
  }
  return extent;
}

}  // namespace sherd
